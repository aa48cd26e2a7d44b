"""Ratings, the analysis and the gate by the size of the score."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.analysis import analyse
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.gate import add_pair
from selfplay_league.ratings.refit import refit
from selfplay_league.ratings.rounds import Scores
from tests.league.ratings import stakes
from tests.league.ratings.leagues import at_random, record
from tests.league.ratings.stakes import ALWAYS_BETS, EQUILIBRIUM, kuhn, ladder, play


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_score(entries, **more):
    return refit(entries, measure="score", **more)


def round_robin(table, rounds, rng, **conditions):
    pairs = np.transpose(np.triu_indices(len(table), 1))
    return play(np.asarray(table), np.tile(pairs, (rounds, 1)), rng, **conditions)


def antisymmetric(upper):
    return np.array(upper, float) - np.transpose(upper)


def duel(*margins):
    """Snapshot 1 against 2, who scores nothing."""
    return Entries.of(
        match=np.repeat(np.arange(len(margins)), 2),
        snapshot=[1, 2] * len(margins),
        score=[score for margin in margins for score in (margin, 0)],
    )


def test_the_margin_of_two_is_their_mean_difference_and_elo_keeps_its_meaning():
    entries = duel(*[-1, -1, -1, 7] * 100)
    fit = by_score(entries, anchor=2)
    winner = fit.ratings[1]
    assert (winner.rank, winner.margin) == (1, pytest.approx(1))
    assert winner.margin_high - 1 == pytest.approx(1.966 * np.sqrt(12 / 399), rel=0.01)
    assert winner.elo == refit(entries, anchor=2).ratings[1].elo == pytest.approx(-190.85, abs=0.01)
    assert refit(entries).ratings[1].margin is None


@pytest.mark.parametrize("measure", ["wins", "score"])
def test_either_measure_says_when_the_other_has_another_leader(measure):
    leaders = refit(duel(*[-1, -1, -1, 7] * 100), measure=measure).rival_leaders
    assert leaders == {"wins": (2, 1), "score": (1, 1)}
    assert refit(duel(*[-1, 1, 1, 7] * 100), measure=measure).rival_leaders is None
    assert refit(duel(-1, 7), measure=measure).rival_leaders is None  # a tie by wins


def test_results_that_are_only_won_or_lost_cannot_disagree():
    entries = record((1, 2, 55, 45), (1, 3, 600, 400), (2, 3, 990, 10))
    assert next(iter(refit(entries).ratings)) != next(iter(by_score(entries).ratings))
    assert by_score(entries).rival_leaders is None


def test_the_equilibrium_of_kuhn_poker_is_first_and_the_bully_second(rng):
    fit = by_score(round_robin(kuhn(), 3000, rng), anchor=ALWAYS_BETS)
    assert list(fit.ratings) == [0, 1, 2]
    best = fit.ratings[EQUILIBRIUM]
    assert best.p_best > 0.99
    assert best.margin_low < 2 / 9 < best.margin_high


@pytest.mark.parametrize(("bullies", "weak", "sides"), [(1, 20, 2), (10, 10, 2), (3, 6, 3)])
def test_a_crowd_of_weak_players_buys_no_first_place_under_the_scheduler(bullies, weak, sides, rng):
    *_, (fit, _) = stakes.scheduled(kuhn(bullies, weak), sides, [3000] * 4, rng)
    assert fit.ratings[EQUILIBRIUM].rank == 1


@pytest.mark.parametrize("harder", [10, 100, 1000])
def test_nor_does_beating_them_by_any_amount(harder, rng):
    table = np.zeros((12, 12))
    table[0, 1:] = 1
    table[1, 2:] = harder
    fit = by_score(round_robin(antisymmetric(table), 20, rng, noise=0.3))
    assert list(fit.ratings)[:2] == [0, 1]
    assert fit.ratings[0].p_best > 0.99


def test_nor_does_fleecing_them_at_a_table_where_the_best_also_sits(rng):
    tables = [[0, 1, 2]] * 300 + [[0, 1, 3]] * 1000 + [[0, 2, 3]] * 1000
    fit = by_score(play(kuhn(2, 1), tables, rng, noise=0.3))
    assert list(fit.ratings)[::3] == [EQUILIBRIUM, 3]


def test_nor_does_it_in_teams_that_mix_snapshots(rng):
    kinds = np.array([0, 0, 1, 1, 1, 2, 2, 2])
    seated = at_random(len(kinds), 6000, 4, rng)
    taken = kuhn()[kinds[seated[:, :2, None]], kinds[seated[:, None, 2:]]].mean(axis=(1, 2))
    taken += rng.normal(0, 0.1, len(taken))
    entries = Entries.of(
        match=np.repeat(np.arange(len(seated)), 4),
        snapshot=seated.ravel(),
        score=np.outer(taken, [1, 1, -1, -1]).ravel(),
        team=[0, 0, 1, 1] * len(seated),
    )
    assert kinds[list(by_score(entries).ratings)].tolist() == kinds.tolist()


def test_a_cooperative_role_is_rated_by_its_scores_on_shared_seeds(rng):
    truth = np.array([0, 1, 3, 10])
    seated = at_random(4, 400, 2, rng)
    seed_luck = rng.normal(0, 50, (400, 1))
    entries = Entries.of(
        round=np.arange(800) // 2,
        match=np.arange(800),
        snapshot=seated.ravel(),
        score=(truth[seated] + seed_luck + rng.normal(size=seated.shape)).ravel(),
    )
    fit = by_score(entries, anchor=0)
    assert [fit.ratings[id].margin for id in range(4)] == pytest.approx(truth, abs=0.3)
    assert fit.ratings[3].margin_high - fit.ratings[3].margin_low < 0.5


def test_a_lineage_that_meets_only_its_neighbours_keeps_its_span(rng):
    truth = np.arange(60.0)
    neighbours = [[id, id + step] for step in (1, 2) for id in range(60 - step)] * 10
    newest = by_score(play(ladder(truth), neighbours, rng, noise=0.1), anchor=0).ratings[59]
    assert newest.rank == 1
    assert newest.margin_low < 59 < newest.margin_high < newest.margin_low + 2


def test_the_unit_and_the_zero_of_the_score_change_no_rank(rng):
    entries = round_robin(kuhn(2, 2), 50, rng)
    fit = by_score(entries)
    for factor in (1e-6, 1e200):
        scaled = by_score(replace(entries, score=(entries.score + 5) * factor))
        assert list(scaled.ratings) == list(fit.ratings)
        for id, rating in fit.ratings.items():
            assert scaled.ratings[id].margin_low == pytest.approx(rating.margin_low * factor)
            assert scaled.ratings[id].p_best == pytest.approx(rating.p_best, abs=0.002)


def test_leaders_that_beat_each_other_in_a_circle_share_the_chance_and_the_mixture(rng):
    entries = round_robin(antisymmetric([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), 1000, rng)
    assert max(each.p_best for each in by_score(entries).ratings.values()) < 0.45
    found = analyse(entries, measure="score")
    assert list(found.nash.values()) == pytest.approx([1 / 3] * 3, abs=0.02)
    assert found.cyclicity > 0.99
    [cycle] = found.cycles
    assert cycle.snapshots == (0, 1, 2)
    assert cycle.margins == pytest.approx([2, 2, 2], abs=0.15)


def test_one_that_narrowly_beats_all_of_a_wide_circle_is_first(rng):
    table = antisymmetric([[0, 0.2, 0.2, 0.2], [0, 0, 30, 0], [0, 0, 0, 10], [0, 5, 0, 0]])
    assert by_score(round_robin(table, 2000, rng)).ratings[0].rank == 1


def test_the_mixture_of_kuhn_poker_is_its_equilibrium(rng):
    found = analyse(round_robin(kuhn(), 3000, rng), measure="score")
    assert found.nash[EQUILIBRIUM] == pytest.approx(1)
    assert list(found.nash_margin.values()) == pytest.approx([0, -2 / 9, -2 / 9], abs=0.07)
    assert found.payoffs.margins.means[1, 2] == pytest.approx(0.75, abs=0.07)
    assert found.cycles == []


def test_margins_that_cancel_are_exactly_level():
    entries = duel(3, -1, -1, -1, 7, -5, -2)
    assert analyse(entries, measure="score").payoffs.margins.means[0, 1] == 0
    assert by_score(entries).ratings[1].margin == 0


def test_luck_among_pairs_that_have_hardly_met_makes_no_mixture_and_no_cycle(rng):
    truth = np.append(rng.normal(0, 0.3, 39), 2)
    found = analyse(play(ladder(truth), at_random(40, 1200, 2, rng), rng), measure="score")
    assert found.nash[39] == pytest.approx(1)
    assert (found.cyclicity, found.cycles) == (0, [])


@pytest.mark.parametrize(("sides", "heavy_tails"), [(2, False), (2, True), (4, False)])
def test_intervals_hold_the_truth_about_95_times_in_100(sides, heavy_tails, rng):
    """`benchmarks/margins.py` measures it closely."""
    shares = []
    for _ in range(12):
        truth = rng.normal(0, 1, 12)
        batches = [240 // sides] * 2
        *_, (fit, _) = stakes.scheduled(ladder(truth), sides, batches, rng, heavy_tails=heavy_tails)
        shares.append(stakes.coverage(fit, truth))
    margins, ranks = np.mean(shares, axis=0)
    assert 0.92 < margins < 0.985
    assert ranks > 0.93


SEAT = st.tuples(st.integers(0, 5), st.sampled_from([0, 1, -3, 1e9]), st.integers(-1, 1))


@settings(max_examples=30)
@given(st.lists(st.lists(SEAT, min_size=1, max_size=4), max_size=12), st.sets(st.integers(0, 6)))
def test_any_results_give_finite_ordered_margins(matches, ranked):
    entries = Entries.from_rows(
        (match // 2, match, snapshot, score, seat, team)
        for match, seats in enumerate(matches)
        for seat, (snapshot, score, team) in enumerate(seats)
    )
    for each in by_score(entries, ranked=ranked).ratings.values():
        if each.caveat != "unplayed":
            assert -np.inf < each.margin_low <= each.margin <= each.margin_high < np.inf
            assert 0 < each.error < np.inf
    assert np.isfinite(list(analyse(entries, ranked, "score").nash_margin.values())).all()


@pytest.mark.parametrize("luck", ["normal", "heavy tails", "80% level"])
@pytest.mark.parametrize(("elo", "wrong"), [(0, "pass"), (30, "fail")])
def test_the_gate_errs_about_as_often_as_it_is_told_to(luck, elo, wrong, rng):
    verdicts = [stakes.run_gate(luck, elo, GateSettings(), 20, rng).verdict for _ in range(400)]
    assert 0.01 < verdicts.count(wrong) / 400 < 0.075


def gate(margins, measures):
    evidence = None
    for margin, measure in zip(margins, measures, strict=False):
        pair = [Scores([1, 2], [margin, 0], [0, 1]), Scores([2, 1], [0, margin], [0, 1])]
        evidence = add_pair(evidence, Entries.from_rounds([pair]), 1, GateSettings(), measure)
        if evidence.verdict != "continue":
            break
    return evidence


def test_many_small_wins_and_a_few_large_losses_pass_by_wins_and_fail_by_score():
    margins = ([1] * 39 + [-100]) * 50
    assert gate(margins, ["wins"] * 2000).verdict == "pass"
    assert gate(margins, ["score"] * 2000).verdict == "fail"
    assert gate(margins, ["score"] + ["wins"] * 2000).verdict == "fail"


def test_an_exact_copy_fails_the_gate():
    assert gate([0] * 2000, ["score"] * 2000).verdict == "fail"
