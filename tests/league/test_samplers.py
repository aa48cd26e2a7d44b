import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfplay_league.core.progress import RecentResults
from selfplay_league.core.settings import BUILT_IN_SAMPLERS, OpponentSettings, RetentionSettings
from selfplay_league.matchmaking.opponents import LEARNER, Candidate, drawn, lowered_quality
from selfplay_league.matchmaking.psro import equilibrium
from selfplay_league.matchmaking.retention import to_retire
from selfplay_league.matchmaking.samplers import SAMPLERS, mixture


def own(*win_rates, **fields):
    return [Candidate(n, "main", True, p, **fields) for n, p in enumerate(win_rates, 1)]


def weights(candidates, sampler, **settings):
    found = mixture(candidates, OpponentSettings(sampler=sampler, **settings))
    return {id: pytest.approx(weight) for id, weight in found.items() if weight}


@pytest.mark.parametrize(
    ("priority", "expected"),
    [("hard", (0.64, 0.25, 0.04)), ("even", (0.16, 0.25, 0.16)), ("capped", (0.5, 0.5, 0.2))],
)
def test_prioritised_weighs_by_the_win_rate(priority, expected):
    found = weights(own(0.2, 0.5, 0.8), "prioritised", priority=priority)
    assert found == {n: each / sum(expected) for n, each in enumerate(expected, 1)}
    assert weights(own(1, 1), "prioritised", priority=priority) == {1: 0.5, 2: 0.5}


def test_the_window_is_each_players_own():
    candidates = [Candidate(9, "random", False), *own(None, None, None)]
    assert weights(candidates, "latest") == {9: 0.5, 3: 0.5}
    assert weights(candidates, "window", window=2).keys() == {9, 2, 3}


@pytest.mark.parametrize("sampler", ["prioritised", "quality", "nash", "main", "league_exploiter"])
def test_a_game_with_no_win_rate_gets_the_window(sampler):
    assert weights(own(None, None, None), sampler, window=2) == {2: 0.5, 3: 0.5}


def test_quality_falls_with_each_win_and_most_for_the_seldom_drawn():
    assert lowered_quality(1, wins=1, candidates=4, share=0.25) == 0.99
    fallen = own(0.5, quality=lowered_quality(0, 100, 2, 0.5))[0]
    found = mixture([fallen, Candidate(2, "main", True, 0.5)], OpponentSettings(sampler="quality"))
    assert found[2] / found[1] == pytest.approx(2.718282)


def test_rating_prefers_the_equals_of_the_newest():
    candidates = [
        each._replace(elo=elo) for each, elo in zip(own(0, 0, 0), (0, 390, 400), strict=True)
    ]
    found = mixture(candidates, OpponentSettings(sampler="rating"))
    assert found[1] / found[3] == pytest.approx(4 * (1 / 11) * (10 / 11))


def test_a_mix_keeps_its_shares():
    assert weights(own(0.5, 0.5), {"latest": 3, "uniform": 1}) == {1: 0.125, 2: 0.875}


def test_psro_goes_by_margins_and_drops_what_is_dominated():
    margins = {(2, 1): 1, (3, 2): 1, (3, 1): -2, (4, 1): -1, (4, 2): -1, (4, 3): -1}
    assert equilibrium([1, 2, 3, 4], margins) == pytest.approx({1: 0.25, 2: 0.5, 3: 0.25})


def test_alphastars_main_turns_to_its_weaknesses():
    exploiter = Candidate(7, "x", False, 0.5, trained_by="main_exploiter")
    assert weights([*own(1, 1), exploiter], "main") == {LEARNER: 0.5, 7: 0.5}
    assert weights([*own(1, 1), exploiter._replace(win_rate=0.2)], "main") == {
        LEARNER: 0.35,
        7: 0.65,
    }
    assert weights(own(0.6, 1), "main") == {LEARNER: 0.35, 1: 0.65}  # a past that it has forgotten


def test_a_main_exploiter_meets_the_newest_main_unless_that_is_out_of_reach():
    def mains(*rates):
        return [each._replace(own=False) for each in own(*rates, trained_by="main")]

    itself = Candidate(9, "x", True, 0.5, trained_by="main_exploiter")
    assert weights([*mains(0.5, 0.2), itself], "main_exploiter") == {2: 1}
    assert weights([*mains(0.5, 0), itself], "main_exploiter") == {1: 1}


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.sampled_from(BUILT_IN_SAMPLERS))
def test_every_sampler_gives_a_distribution(rates, sampler):
    found = mixture(own(*rates), OpponentSettings(sampler=sampler))
    assert SAMPLERS.keys() == set(BUILT_IN_SAMPLERS)
    assert sum(found.values()) == pytest.approx(1)
    assert min(found.values()) >= 0


def test_a_parts_few_opponents_have_the_mixtures_shares_on_average():
    wanted, rng, total = {1: 0.6, 2: 0.2, 3: 0.1, 4: 0.1, 5: 0}, random.Random(0), Counter()
    for _ in range(1000):
        total.update(part := drawn(wanted, 2, rng))
        assert len(part) <= 2
    assert {id: total[id] / 1000 for id in wanted} == pytest.approx(wanted, abs=0.02)
    assert drawn(wanted, 2, random.Random(1)) == drawn(wanted, 2, random.Random(1))


def test_results_decay_alike_however_they_are_split_into_parts():
    whole = first = second = RecentResults()
    for number, result in enumerate([1] * 150 + [0] * 70):
        whole = whole.plus(result)
        first, second = (
            (first.plus(result), second) if number < 130 else (first, second.plus(result))
        )
    assert second.after(*first) == pytest.approx(whole)
    assert whole.points / whole.matches < 0.5


def kept(count, needed=(), **rules):
    active = []
    for number in range(1, count + 1):
        active.append(number)
        active = sorted({*active} - {*to_retire(active, needed, RetentionSettings(**rules))})
    return active


def test_retention_keeps_the_last_the_thinned_and_the_needed():
    assert kept(5) == [1, 2, 3, 4, 5]
    assert kept(9, [2], keep_last=2) == [8, 9]
    assert kept(9, [2], keep_last=2, keep_nash=True) == [2, 8, 9]
    thinned = kept(1000, keep_last=4, thin=True)
    assert len(thinned) < 25
    assert thinned[0] <= 256
    assert thinned[-4:] == [997, 998, 999, 1000]
