import numpy as np
import pytest

from selfplay_league.core.spec import Leaf
from selfplay_league.games.lookahead import PayoffRange
from selfplay_league.policies.search.leaves import ValueUnits
from selfplay_league.training.replay.buffer import Examples, ReplayBuffer
from selfplay_league.training.replay.targets import ValueTargets

COPY = np.array([0])
UNSEARCHED = np.nan


class OneMatch:
    """Of two seats with opposite returns. Values are given from the first seat's side."""

    def __init__(self, td_lambda):
        self.buffer = ReplayBuffer({"x": Leaf(shape=())}, 1, 1000)
        self.targets = ValueTargets(self.buffer, ValueUnits(PayoffRange(-1, 1)), 1, 2, td_lambda)

    def move(self, seat, value, so_far=0):
        one = np.ones((1, 1))
        numbers = self.buffer.add(Examples({"x": one[0]}, one > 0, one, one[0] * np.nan))
        searched = np.array([[value, -value]])
        self.targets.add(COPY, numbers, np.array([seat]), np.array([so_far]), searched)

    def end(self, result):
        self.targets.end(COPY, np.array([[result, -result]], float))

    @property
    def values(self):
        return pytest.approx(self.buffer.columns()["value"].tolist(), nan_ok=True)


def test_each_position_learns_its_own_movers_result_when_a_seat_moves_twice():
    match = OneMatch(td_lambda=1)
    for seat in (0, 1, 1, 0, 0):
        match.move(seat, 0.25)
    assert match.values == [0.25, -0.25, -0.25, 0.25, 0.25]
    match.end(-1)
    assert match.values == [-1, 1, 1, -1, -1]


def test_lambda_mixes_searches_with_the_result_and_passes_over_an_opponents_move():
    match = OneMatch(td_lambda=0.5)
    match.move(0, 0)
    match.move(1, UNSEARCHED)
    match.move(0, 0.5)
    assert match.values == [0, np.nan, 0.5]
    match.end(1)
    assert match.values == [0.375, -0.75, 0.75]


def test_rewards_that_are_already_paid_are_not_still_to_come():
    match = OneMatch(td_lambda=1)
    match.move(0, 0)
    match.move(0, 0, so_far=0.75)
    match.end(1)
    assert match.values == [1, 0.25]


def test_a_match_cut_short_ends_on_its_last_search_and_leaves_the_next_alone():
    match = OneMatch(td_lambda=1)
    match.move(0, 0.5)
    match.move(1, 0.25)
    match.targets.cut_short(COPY)
    match.move(0, UNSEARCHED)
    match.targets.cut_short(COPY)
    assert match.values == [0.25, -0.25, np.nan]


def test_a_long_match_is_settled_in_stretches():
    match = OneMatch(td_lambda=1)
    for step in range(70):
        match.move(0, step / 128)
    match.end(1)
    assert match.values == [63 / 128] * 64 + [1] * 6
