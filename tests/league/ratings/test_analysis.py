import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings.analysis import analyse
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.nash import nash_mixture
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import at_random, play, record

CYCLE = [(1, 2, 90, 10), (2, 3, 90, 10), (3, 1, 90, 10)]
COPY_OF_3 = [(2, 4, 90, 10), (4, 1, 90, 10)]


def test_rock_paper_scissors_is_thirds_and_wholly_cyclic():
    found = analyse(record(*CYCLE))
    assert found.nash == pytest.approx(dict.fromkeys([1, 2, 3], 1 / 3))
    assert found.cyclicity == pytest.approx(1)
    assert found.cycles == [((1, 2, 3), (0.9, 0.9, 0.9), ())]


def test_a_copy_sways_elo_but_not_the_nash_average():
    results = record(*CYCLE, *COPY_OF_3, (3, 4, 50, 50))
    found, ratings = analyse(results), refit(results).ratings
    assert list(found.nash.values()) == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-6)
    assert set(found.nash_elo.values()) == {0}
    assert (ratings[1].elo, ratings[2].elo) == pytest.approx((-71.9, 71.9), abs=0.05)


def test_a_pair_that_never_met_is_judged_by_the_ratings():
    found = analyse(record(*CYCLE, *COPY_OF_3))
    assert list(found.nash.values()) == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-5)
    assert found.measured == 5 / 6
    assert analyse(record((1, 2, 9, 1), (2, 3, 9, 1))).nash == {1: 1, 2: 0, 3: 0}


def test_the_table_counts_ties_as_halves_and_teams_by_member():
    payoffs = analyse(record((5, 7, 2, 1, 1), (7, 9, 3, 0))).payoffs
    assert payoffs.counts.tolist() == [[0, 4, 0], [4, 0, 3], [0, 3, 0]]
    assert payoffs.points.tolist() == [[0, 2.5, 0], [1.5, 0, 3], [0, 0, 0]]
    teams = Entries.of(match=[0] * 3, snapshot=[1, 2, 3], team=[0, 0, 1], score=[1, 1, 0])
    assert analyse(teams).payoffs.points.tolist() == [[0, 0, 1], [0, 0, 1], [0, 0, 0]]


def test_a_ladder_is_not_cyclic_however_noisy_or_steep():
    rng = np.random.default_rng(0)
    noisy = play(rng.normal(0, 50, 20), at_random(20, 1500, 2, rng), rng, [60, 0], shared_luck=1)
    steep = record(*[(*pair, 100, 0) for pair in itertools.combinations(range(5), 2)])
    for found in map(analyse, (noisy, steep)):
        assert (found.cyclicity, found.cycles) == (0, [])


def test_cycles_come_strongest_first_and_a_ladder_dilutes_them():
    weaker = [(4, 6, 70, 30), (6, 5, 70, 30), (5, 4, 70, 30)]
    between = [(top, low, 80, 20) for top in (4, 5, 6) for low in (1, 2, 3)]
    found = analyse(record(*CYCLE, *weaker, *between))
    assert [cycle.snapshots for cycle in found.cycles] == [(1, 2, 3), (4, 6, 5)]
    assert found.cyclicity == pytest.approx(0.6 / (0.6 + 0.81), abs=0.02)


def test_only_ranked_snapshots_that_have_played_are_analysed():
    assert analyse(record(*CYCLE), ranked=[2, 3, 8]).nash == {2: 1, 3: 0}
    assert analyse(record(*CYCLE), ranked=[2]).nash == {2: 1}
    assert analyse(record()).nash == analyse(record(*CYCLE), ranked=[]).nash == {}


@pytest.mark.parametrize("seed", range(12))
def test_of_many_equilibria_the_one_with_most_entropy_is_chosen(seed):
    upper = np.triu(np.random.default_rng(seed).choice([-1, 0, 0, 0, 1], (7, 7)), 1)
    table = upper - upper.T
    weights = nash_mixture(table)
    general = minimize(
        lambda p: p @ np.log(p),
        np.full(7, 1 / 7),
        bounds=[(1e-12, 1)] * 7,
        constraints=[
            {"type": "eq", "fun": lambda p: p.sum() - 1},
            {"type": "ineq", "fun": lambda p: 1e-9 - table @ p},
        ],
        tol=1e-12,
    )
    assert weights == pytest.approx(general.x, abs=1e-4)


def test_nothing_beats_the_mixture_of_a_large_table():
    noise = np.random.default_rng(0).normal(size=(120, 120))
    assert ((noise - noise.T) @ nash_mixture(noise - noise.T)).max() < 1e-7


@pytest.mark.parametrize(
    ("table", "cause"),
    [([[0, 1], [1, 0]], "must lose"), ([[0, np.nan]], r"at \[0, 1\]"), ([], "rows and columns")],
)
def test_a_table_that_is_no_game_is_refused(table, cause):
    with pytest.raises(BadInput, match=cause):
        nash_mixture(table)
