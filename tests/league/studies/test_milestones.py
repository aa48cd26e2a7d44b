import pytest

from selfplay_league.studies.milestones import cost_until, evenly_spaced, spending
from selfplay_league.wire.leagues import Metric


def metric(player, steps, **values):
    return Metric(id=1, job=1, player=player, role="x", steps=steps, values=values, snapshot=None)


def test_cost_counts_every_learner_and_every_replica():
    spent = spending(
        [
            metric("main", 100, steps_per_second=100),
            metric("exploiter", 1000, steps_per_second=100),
            metric("main", 100, steps_per_second=0),
            metric("main", 200, steps_per_second=50, replicas=4),
        ]
    )
    assert cost_until(spent, 0.5) == (100 + 500, pytest.approx(1 + 5))
    assert cost_until(spent, 1) == (200 + 1000, pytest.approx(1 + 2 * 4 + 10))


def test_points_are_different_snapshots_and_end_with_the_last():
    assert evenly_spaced([1, 2, 3, 4, 5, 6, 7, 8], 4) == [2, 4, 6, 8]
    assert evenly_spaced([1, 2, 3, 4], 3) == [1, 2, 4]
    assert evenly_spaced([1, 2], 1) == [2]
