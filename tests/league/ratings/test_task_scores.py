"""Ranks, intervals and finals by the weighted task score."""

from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from selfplay_league.core.task_results import TaskReport, TaskTotals, task_scores
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.final_table import final_table
from selfplay_league.ratings.refit import refit
from selfplay_league.ratings.task_errors import task_errors
from selfplay_league.ratings.task_ranks import ranked_by_tasks
from tests.support.finals import field_of, rules_of
from tests.support.task_scores import MadeUpGame, skewed_tries

BY_TASKS = rules_of(measure="tasks", budget=300)


def made_up(skills, mode="pvp", seed=0):
    rng = np.random.default_rng(seed)
    return MadeUpGame("nmmo:small", mode, skewed_tries("nmmo:small", skills, rng), rng)


def alike_seats(means, seats):
    """`means` is `[rounds, snapshots]`. All of a snapshot's seats in a round score alike."""
    round, snapshot = np.indices(np.shape(means)).reshape(2, -1).repeat(seats, axis=1)
    return Entries.of(match=round, snapshot=snapshot, score=np.repeat(means, seats))


def test_seats_that_share_a_round_count_once_and_so_does_luck_that_rivals_share():
    means = np.array([[40, 30], [52, 43], [45, 35], [61, 50], [48, 39]])
    errors = task_errors(alike_seats(means, seats=1000), [1, 0])
    low, high = errors.intervals(means.mean(axis=0)[::-1])
    by_rounds = stats.ttest_1samp(means[:, 0], 0).confidence_interval()
    assert (low[1], high[1]) == pytest.approx(by_rounds, abs=0.01)
    gap_variance = [1, -1] @ errors.covariance(np.arange(2)) @ [1, -1]
    assert gap_variance == pytest.approx(stats.sem(means[:, 0] - means[:, 1]) ** 2, abs=0.001)


def test_one_round_settles_nothing_and_equal_rounds_are_no_certainty():
    score = np.array([20.0])
    assert np.ravel(task_errors(alike_seats([[20]], 16), [0]).intervals(score)).tolist() == [0, 100]
    low, high = task_errors(alike_seats([[20]] * 5, 16), [0]).intervals(score)
    assert 15 < low < 19 < 21 < high < 25


@pytest.mark.parametrize("mode", ["pvp", "pve"])
def test_intervals_hold_the_truth_about_as_often_as_they_say(mode):
    held = []
    for seed in range(40):
        game = made_up(np.linspace(0.5, 1, 8), mode, seed)
        for id, row in game.leaderboard(rounds_each=10).items():
            held.append(row.weighted_score_low <= game.truth[id] <= row.weighted_score_high)
    assert 0.91 < fmean(held) < 0.99


def test_ranks_follow_the_weighted_score_among_those_that_are_ranked_and_have_one():
    entries = alike_seats([[50, 40, 30, 20]] * 6, seats=16)
    progress = {0: 0.1, 1: 0.3, 2: 0.9}  # and 3 has no report
    reports = {
        id: TaskReport(tasks={"task": TaskTotals("group", 1, own, 0)})
        for id, own in progress.items()
    }
    by_margin = refit(entries, [0, 1, 3, 4], measure="score")
    rows = ranked_by_tasks(by_margin, entries, reports).ratings
    assert [(id, row.rank) for id, row in rows.items()] == [
        (2, None), (1, 1), (0, 2), (3, 3), (4, 4)
    ]  # fmt: skip
    assert (rows[1].weighted_score, rows[1].p_best, rows[1].rank_high) == (30, 1, 1)
    assert (rows[3].weighted_score, rows[3].caveat) == (None, "unplayed")
    assert rows[0].margin == by_margin.ratings[0].margin


@pytest.mark.parametrize("mode", ["pvp", "pve"])
def test_a_final_stops_when_the_best_is_clear_and_calls_equals_a_tie(mode):
    table, rounds = made_up([0.3, 1, 0.5], mode).final(BY_TASKS, field_of(3))
    assert ([row.snapshot for row in table.items], table.ties, len(rounds)) == ([1, 2, 0], [], 48)
    equals = made_up([1, 1, 0.3], mode)
    equals.tries[1] = equals.tries[0]
    table, rounds = equals.final(BY_TASKS, field_of(3))
    assert (sorted(table.ties[0].players), len(rounds)) == (["p0", "p1"], 150)


def test_in_a_final_each_rival_counts_alike_and_a_baseline_moves_nobody():
    game = made_up([1, 0.8, 0.2, 0.5])
    pairs = [(0, 1)] * 60 + [(0, 2), (1, 2)] * 10 + [(0, 3), (1, 3), (2, 3)] * 10
    rounds = [game.final_round(number, pair) for number, pair in enumerate(pairs)]
    table = final_table(BY_TASKS, field_of(3, baselines=1), rounds)

    def against(id, pairs):
        runs = [[each.tasks[id] for each in rounds if each.pair == pair] for pair in pairs]
        return pytest.approx(fmean(task_scores(TaskReport.total(r)).weighted_score for r in runs))

    scores = {row.snapshot: row.weighted_score for row in (*table.items, *table.baselines)}
    assert scores[0] == against(0, [(0, 1), (0, 2)])
    assert scores[3] == against(3, [(0, 3), (1, 3), (2, 3)])
    assert final_table(BY_TASKS, field_of(3, baselines=1), rounds[::-1]).ties == table.ties
