"""Leagues of mostly retired snapshots, which are fitted with no dense matrix."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from selfplay_league.ratings import elimination, inverses
from selfplay_league.ratings.analysis import analyse, analyse_solution
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.refit import refit
from tests.league.ratings.leagues import record, with_history

FIGURES = ("elo", "elo_low", "elo_high", "margin", "margin_low", "margin_high", "error")


def history(shape, k=2, snapshots=300):
    return with_history(shape, snapshots, 20, snapshots * 60, k, np.random.default_rng(0))


def both_fits(entries, active, anchor, monkeypatch):
    dense = refit(entries, active, anchor, "score")
    monkeypatch.setattr(inverses, "MOST_DENSE", 0)
    sparse = refit(entries, active, anchor, "score")
    assert dense.solution.solver.dense
    assert not sparse.solution.solver.dense
    return sparse, dense


def figures(fit, ids, names=FIGURES):
    return np.array([[getattr(fit.ratings[id], name) for name in names] for id in ids])


def in_teams(entries):
    """Tables of four as two teams of two."""
    return replace(entries, team=entries.seat // 2)


@pytest.mark.parametrize(
    ("shape", "k", "anchor", "change"),
    [
        ("lineage", 2, 0, None),
        ("lineage", 2, None, None),
        ("lineage", 2, 150, None),  # which has retired
        ("competition", 2, 0, None),
        ("competition", 6, 0, None),
        ("lineage", 4, 0, in_teams),
    ],
)
def test_eliminating_gives_everyone_the_figures_of_a_dense_fit(
    shape, k, anchor, change, monkeypatch
):
    entries, active = history(shape, k)
    sparse, dense = both_fits(change(entries) if change else entries, active, anchor, monkeypatch)
    assert sparse.solution.solver.steps
    assert len(sparse.ratings) == 300
    expected = figures(dense, dense.ratings)
    assert figures(sparse, dense.ratings) == pytest.approx(expected, rel=1e-4, abs=1e-3)
    assert np.array(sparse.seats) == pytest.approx(np.array(dense.seats), rel=1e-4, abs=1e-4)
    chances = figures(dense, active, ["p_best"])
    assert figures(sparse, active, ["p_best"]) == pytest.approx(chances, abs=0.05)


def test_a_league_too_wide_to_eliminate_is_iterated_to_nearly_the_same(monkeypatch):
    monkeypatch.setattr(elimination, "_MOST_ENTRIES", 0)
    entries, active = history("all at once")
    sparse, dense = both_fits(entries, active, 0, monkeypatch)
    assert not sparse.solution.solver.steps
    values = figures(dense, dense.ratings, ["elo", "margin"])
    assert figures(sparse, dense.ratings, ["elo", "margin"]) == pytest.approx(values, abs=1e-4)
    retired = sorted(dense.ratings.keys() - set(active))
    for ids, tolerance in ((active, 0.005), (retired, 0.1)):
        for ends in (["elo_low", "elo_high"], ["margin_low", "margin_high"]):
            full = figures(dense, ids, ends)
            assert (abs(figures(sparse, ids, ends) - full) <= tolerance * np.diff(full)).all()


def test_a_short_and_wide_league_is_not_eliminated():
    entries, active = history("all at once", snapshots=1100)
    solver = refit(entries, active).solution.solver
    assert not solver.dense
    assert not solver.steps


def test_the_unconnected_and_the_one_sided_keep_their_caveats_and_intervals(monkeypatch):
    entries, active = history("lineage")
    odd = record((400, 401, 30, 20), (402, 299, 9, 0), (403, 5, 0, 9))
    odd = replace(odd, match=odd.match + 10**6, round=odd.round + 10**6)
    active += [400, 402]
    sparse, dense = both_fits(Entries.join([entries, odd]), active, 0, monkeypatch)
    caveats = [sparse.ratings[id].caveat for id in range(400, 404)]
    assert caveats == ["unconnected", "unconnected", "unbeaten", "winless"]
    exact = [*active, 403]
    assert figures(sparse, exact) == pytest.approx(figures(dense, exact), rel=1e-4, abs=1e-4)
    assert figures(sparse, [401]) == pytest.approx(figures(dense, [401]), rel=0.05)


def test_a_lineage_whose_ids_are_in_no_order_is_still_eliminated(monkeypatch):
    monkeypatch.setattr(inverses, "MOST_DENSE", 0)
    monkeypatch.setattr(elimination, "_MOST_ENTRIES", 1000 * 60)
    entries, active = history("lineage", snapshots=1000)
    ids = np.random.default_rng(0).permutation(1000)
    shuffled = refit(replace(entries, snapshot=ids[entries.snapshot]), ids[active], ids[0])
    assert shuffled.solution.solver.steps
    expected = figures(refit(entries, active, 0), range(1000), FIGURES[:3])
    assert figures(shuffled, ids, FIGURES[:3]) == pytest.approx(expected, abs=1e-3)


def test_memory_does_not_grow_with_the_square_of_the_retired():
    snapshots = 4000
    entries, active = with_history("lineage", snapshots, 10, 40_000, 2, np.random.default_rng(0))
    refit(record((1, 2, 1, 1)), measure="score")  # imports scipy
    tracemalloc.start()
    try:
        fit = refit(entries, active, 0, "score")
        analyse_solution(fit.solution, active, "score")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * snapshots**2 / 3


def test_an_analysis_can_start_from_the_fits_solution():
    entries, active = history("competition", snapshots=60)
    shared = analyse_solution(refit(entries, active).solution, active, "score")
    assert shared.nash == analyse(entries, active, "score").nash
    everyone = analyse(entries).payoffs
    assert (shared.payoffs.rounds == everyone.only(np.sort(active)).rounds).all()


def test_compact_entries_give_the_same_fit():
    entries, active = history("lineage", snapshots=127)
    entries = replace(entries, snapshot=entries.snapshot + 1)
    compact = entries.compact()
    assert compact.snapshot.itemsize == 1
    assert refit(compact, active) == refit(entries, active)
