"""Who copies whom, in simulated contests whose true ratings are known."""

import random
from collections import Counter

import pytest

from selfplay_league.core.population import PopulationSettings
from selfplay_league.matchmaking.schedule import evenly
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.selection import placings
from tests.league.ratings.leagues import copies


@pytest.mark.parametrize("measure", ["wins", "score"])
@pytest.mark.parametrize("size", [2, 4])
def test_the_last_quarter_copies_the_first_quarter(measure, size):
    found = copies([700, 600, 300, 300, 300, 300, 0, -100], measure=measure, size=size)
    assert found.keys() == {6, 7}
    assert set(found.values()) <= {0, 1}


def test_a_member_that_loses_every_match_copies():
    assert copies([0, 5000], matches=20) == {0: 1}


def test_a_member_is_not_sent_to_a_leader_that_it_may_equal():
    assert {
        each for seed in range(5) for each in copies([400, 0, 0, 0], seed, share=0.5).values()
    } == {0}


@pytest.mark.parametrize("measure", ["wins", "score"])
def test_among_equals_a_member_seldom_copies(measure):
    """Half are among the last. `benchmarks/false_alarms.py` measures the share beside its 5%."""
    contests = 12
    copied = sum(len(copies([0] * 6, seed, measure, share=0.5)) for seed in range(contests))
    assert copied <= 0.1 * 6 * contests


def test_wins_and_score_may_pick_different_leaders():
    """The first wins a little in four matches of five, and loses a lot in the other."""
    rows = []
    for match in range(400):
        score = -10 if match // 2 % 5 == 0 else 1
        rows += [(match // 2, match, 0, score, match % 2, -1)]
        rows += [(match // 2, match, 1, -score, 1 - match % 2, -1)]
    entries = Entries.from_rows(rows)
    for measure, copier in (("wins", 1), ("score", 0)):
        found = placings(entries, [0, 1], measure, PopulationSettings(), random.Random(0))
        assert [each.snapshot for each in found if each.copies] == [copier]


def test_every_member_plays_as_often_and_meets_every_other():
    groups = evenly(range(5), 100, 2, random.Random(0))
    assert set(Counter(id for group in groups for id in group).values()) == {40}
    assert len(set(map(frozenset, groups))) == 10
