"""Each finding, with a history that provokes it beside one that does not."""

import pytest

from selfplay_league.core.leaderboard import Analysis, Cycle, PayoffTable, Standing
from selfplay_league.training.health import LearnerHistory, diagnose


def rated(*elos):
    same = dict.fromkeys(("rank", "matches", "mu", "sigma", "p_best"), 1)
    same |= dict.fromkeys(("steps", "score", "rank_low", "rank_high", "caveat"))
    return [
        Standing(
            name=f"main@{n}",
            player="main",
            snapshot=n,
            elo=elo,
            elo_low=elo - 60,
            elo_high=elo + 60,
            **same,
        )
        for n, elo in enumerate(elos, 1)
    ]


FIRST = {"entropy": 2, "distinct_matches": 1}
HEALTHY = LearnerHistory(
    "main",
    rated(*range(0, 500, 50)),
    FIRST,
    [{"entropy": 0.3, "distinct_matches": 0.2}],
    [0.1] * 3,
    1000,
)


def table(rate, count):
    rates, counts = [[None, rate], [1 - rate, None]], [[0, count], [count, 0]]
    return Analysis(payoffs=PayoffTable(snapshots=[10, 2], win_rates=rates, counts=counts))


def cycle(*numbers):
    names = [f"main@{number}" for number in numbers]
    return Analysis(cyclicity=0.8, cycles=[Cycle(names=names, win_rates=[0.9] * 3)])


@pytest.mark.parametrize(
    ("kind", "sick", "well"),
    [
        ("forgetting", table(0.2, 50), table(0.2, 10)),
        ("forgetting", {"snapshots": rated(0, 300, 100)}, {"snapshots": rated(0, 300, 250)}),
        ("cycling", cycle(8, 9, 10), cycle(1, 2, 3)),
        (
            "collapse",
            {"recent": [{"entropy": 0.025}]},
            {"first": {"entropy": -1}, "recent": [{"entropy": -2}]},
        ),
        (
            "repeats",
            {"recent": [{"distinct_matches": 0.013}]},
            {"first": {"distinct_matches": 0.03}, "recent": [{"distinct_matches": 0.02}]},
        ),
        ("alike", {"changes": [1e-4] * 3}, {"changes": [1e-4, 0.1, 1e-4]}),
        ("unused", {"frozen_steps": 0}, {"frozen_steps": None}),
        (
            "stalled",
            {"snapshots": rated(*[100, 110] * 5)},
            {"snapshots": rated(*[100] * 10), "resets": True},
        ),
    ],
)
def test_a_finding_needs_its_cause(kind, sick, well):
    def found(case):
        if isinstance(case, Analysis):
            return diagnose([HEALTHY], case)
        return diagnose([HEALTHY._replace(**case)], Analysis())

    [finding] = found(sick)
    assert (finding.kind, finding.player) == (kind, "main")
    assert "main" in finding.message
    assert found(well) == found({}) == []


@pytest.mark.parametrize("algorithm", ["mmd", "alphazero"])
def test_the_remedy_for_cycling_does_not_take_an_algorithm_away(algorithm):
    [finding] = diagnose([HEALTHY._replace(algorithm=algorithm)], cycle(8, 9, 10))
    assert "preset" not in finding.remedy


def beside_random(*elos, matches=40, width=60):
    [random, *own] = (
        each.model_copy(
            update={"matches": matches, "elo_low": each.elo - width, "elo_high": each.elo + width}
        )
        for each in rated(0, *elos)
    )
    return HEALTHY._replace(snapshots=own, random=random)


def test_a_learner_that_is_no_better_than_random_is_found_once():
    [finding] = diagnose([beside_random(*[10, -10, 30] * 4)], Analysis())
    assert finding.kind == "stalled"
    assert "no better than random" in finding.message
    assert "+10 Elo" in finding.message


@pytest.mark.parametrize(
    "history",
    [
        beside_random(0, 40, 95),
        beside_random(500, 600, width=1000),
        beside_random(0, 0, matches=4),
        beside_random(0, 0)._replace(resets=True),
        beside_random(),
    ],
    ids=["clearly ahead", "has won every match", "has hardly played", "resets", "no snapshot"],
)
def test_no_other_learner_is_likened_to_random(history):
    assert diagnose([history], Analysis()) == []


@pytest.mark.parametrize(("margin", "findings"), [(0, 1), (0.1, 0)])
def test_by_score_it_is_margins_that_must_beat_random(margin, findings):
    history = beside_random(300)
    [random, own] = with_margins([history.random, *history.snapshots], [0, margin])
    analysis = Analysis(measure="score", margin_deviation=1)
    assert len(diagnose([history._replace(snapshots=[own], random=random)], analysis)) == findings


def with_margins(standings, margins):
    return [
        each.model_copy(
            update={"margin": margin, "margin_low": margin - 0.02, "margin_high": margin + 0.02}
        )
        for each, margin in zip(standings, margins, strict=True)
    ]


def test_by_score_the_findings_follow_margins_and_not_wins():
    def kinds(elos, fitted, **table):
        history = HEALTHY._replace(snapshots=with_margins(rated(*elos), fitted))
        analysis = Analysis(measure="score", margin_deviation=1, payoffs=PayoffTable(**table))
        return [finding.kind for finding in diagnose([history], analysis)]

    rising = range(0, 500, 50)
    gaining = [step / 50 for step in range(10)]
    assert kinds(reversed(rising), gaining) == []
    assert kinds(rising, [0.1] * 10) == ["stalled"]
    assert kinds(rising, [*gaining[:-1], 0.05]) == ["forgetting"]

    def head_to_head(win_rate, margin):
        return {
            "snapshots": [10, 2],
            "counts": [[0, 400], [400, 0]],
            "win_rates": [[None, win_rate], [1 - win_rate, None]],
            "margins": [[None, margin], [-margin, None]],
            "margin_errors": [[None, 0.05], [0.05, None]],
        }

    assert kinds(rising, gaining, **head_to_head(0.2, 0.2)) == []
    assert kinds(rising, gaining, **head_to_head(0.8, -0.2)) == ["forgetting"]
