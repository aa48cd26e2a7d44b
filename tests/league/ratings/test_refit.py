import json
import math
from dataclasses import replace
from pathlib import Path

import choix
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings import likelihood
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.refit import refit
from selfplay_league.ratings.rounds import Scores
from tests.league.ratings.leagues import at_random, play, record

META_MMO = Path(__file__).parents[4] / "shared" / "data" / "meta-mmo"


def elos(fit):
    return np.array([fit.ratings[id].elo for id in sorted(fit.ratings)])


def width(rating):
    return rating.elo_high - rating.elo_low


def match(lineup, scores, rated=None):
    return Scores(lineup, scores, rated or range(len(lineup)))


def seatless(rounds):
    entries = Entries.from_rounds(rounds)
    return replace(entries, seat=entries.team)


def team_matches(elo, matches, rng):
    lineups = at_random(len(elo), matches, 4, rng)
    teams = elo[lineups].reshape(matches, 2, 2).mean(axis=2) / ELO + rng.gumbel(size=(matches, 2))
    row = np.arange(lineups.size)
    return Entries.of(
        match=row // 4, team=row % 4 // 2, snapshot=lineups.ravel(), score=np.repeat(teams, 2)
    )


def test_ratings_agree_with_choix():
    rng = np.random.default_rng(0)
    entries = play(rng.normal(0, 200, 12), at_random(12, 400, 2, rng), rng)
    ranked = np.argsort(-entries.score.reshape(-1, 2))
    wins = np.take_along_axis(entries.snapshot.reshape(-1, 2), ranked, axis=1)
    theirs = choix.ilsr_pairwise(12, wins.tolist()) * ELO
    assert elos(refit(replace(entries, seat=entries.team))) == pytest.approx(
        theirs - theirs.mean(), abs=1e-3
    )


@pytest.mark.parametrize("shape", ["all meet", "a chain", "teams"])
def test_a_large_league_gets_the_same_fit_by_iterating_as_by_factorising(shape, monkeypatch):
    rng = np.random.default_rng(0)
    elo = rng.normal(0, 300, 220)
    entries = play(elo, at_random(220, 2000, 2, rng), rng, seat_elo=np.array([40, 0]))
    if shape == "a chain":
        entries = record(*((id + 1, id, 6, 2) for id in range(220)))
    if shape == "teams":
        entries = team_matches(elo, 2000, rng)
    iterated = elos(refit(entries))
    monkeypatch.setattr(likelihood, "_MANY", 10**6)
    assert iterated == pytest.approx(elos(refit(entries)), abs=1e-3)


@pytest.mark.skipif(not META_MMO.is_dir(), reason="needs Meta MMO's logs in ../shared")
@pytest.mark.parametrize(
    ("game", "published"),
    [
        ("mini_tb", {"general_400m": 331.7, "general_300m": 199.9, "tbonly_100m": 194.3}),
        ("mini_rc", {"rconly_100m": 102.2, "general_400m": 74.7}),
        ("full_sv", {"general_400m": 350.6, "svonly_100m": 308.2}),
    ],
)
def test_meta_mmos_logs_give_the_reference_ratings(game, published):
    logs = [each for file in (META_MMO / game).iterdir() for each in json.loads(file.read_text())]
    names = sorted(logs[0])
    rounds = [[match(range(8), [log[name] for name in names])] for log in logs]
    fit = refit(seatless(rounds))
    best = {names[id]: rating.elo for id, rating in list(fit.ratings.items())[: len(published)]}
    # The reference takes rounding errors for wins, which in mini_rc is worth 0.2 Elo.
    assert best == pytest.approx(published, abs=0.25)


@pytest.mark.parametrize("shape", ["two sides", "eight sides", "teams", "several seats each"])
def test_the_order_and_numbering_of_matches_change_no_bit(shape):
    rng = np.random.default_rng(1)
    elo = rng.normal(0, 200, 10)
    entries = play(elo, at_random(10, 150, 2 if shape == "two sides" else 8, rng), rng)
    if shape == "teams":
        entries = team_matches(elo, 300, rng)
    if shape == "several seats each":
        entries = replace(entries, snapshot=entries.snapshot % 3)
    order = rng.permutation(len(entries))
    shuffled = Entries(**{name: column[order] for name, column in vars(entries).items()})
    renumbered = rng.permutation(len(entries)) * 10**9
    shuffled = replace(shuffled, match=renumbered[shuffled.match], round=renumbered[shuffled.round])
    assert refit(shuffled) == refit(entries)


def test_joined_parts_give_the_fit_of_the_whole():
    whole = record((1, 2, 5, 3), (2, 3, 4, 4))
    parts = [
        Entries(**{name: column[rows] for name, column in vars(whole).items()})
        for rows in (slice(10), slice(10, None))
    ]
    assert refit(Entries.join([*parts, Entries.join([])])) == refit(whole)


def test_a_tie_is_half_a_win_and_the_anchor_stays_at_zero():
    fit = refit(record((1, 2, 50, 0, 50)), anchor=2)
    assert fit.ratings[1].elo == pytest.approx(ELO * math.log(3))
    assert (fit.anchor, fit.ratings[2].elo, width(fit.ratings[2])) == (2, 0, 0)


def test_priors_leave_a_long_lineage_its_span():
    lineage = [(id + 1, id, 75, 25) for id in range(60)]
    fit = refit(record(*lineage, (99, 60, 20, 0)), anchor=0)
    assert fit.ratings[60].elo == pytest.approx(60 * ELO * math.log(3), abs=0.01)


def test_an_unbeaten_newcomer_moves_a_well_played_gap_by_under_one_elo():
    fit = refit(record((1, 2, 150, 50), (3, 1, 5, 0), (3, 2, 5, 0)), anchor=2)
    assert fit.ratings[1].elo == pytest.approx(ELO * math.log(3), abs=1)


def test_a_seats_advantage_is_not_credited_to_whoever_sat_there():
    rng = np.random.default_rng(2)
    lineups = np.where(rng.random((4000, 1)) < 0.9, [1, 2], [2, 1])
    scores = rng.gumbel(size=lineups.shape) + np.array([150, 0]) / ELO
    rounds = [[match(*each)] for each in zip(lineups, scores, strict=True)]
    fit = refit(Entries.from_rounds(rounds), anchor=2)
    assert fit.ratings[1].elo_low < 0 < fit.ratings[1].elo_high < 40
    assert 50 < fit.seats[0].elo_low < 75 < fit.seats[0].elo_high
    assert refit(seatless(rounds), anchor=2).ratings[1].elo_low > 80


def test_teammates_are_told_apart_by_their_other_teams():
    elo = np.linspace(-300, 300, 6)
    fit = refit(team_matches(elo, 6000, np.random.default_rng(3)))
    assert elos(fit) == pytest.approx(elo, abs=30)


def test_teammates_who_never_part_are_equal_and_unsure():
    scores = [[1, 1, 0, 0]] * 300 + [[0, 0, 1, 1]] * 100
    row = np.arange(1600)
    fit = refit(
        Entries.of(match=row // 4, snapshot=row % 4, team=row % 4 // 2, score=np.ravel(scores))
    )
    assert elos(fit) == pytest.approx(np.array([1, 1, -1, -1]) * ELO * math.log(3) / 2, abs=0.5)
    assert width(fit.ratings[0]) > 1000


def test_a_snapshot_with_several_seats_is_one_side():
    won, lost = match((1, 2, 1, 2), (9, 3, 0, 4)), match((1, 2, 1, 2), (5, 3, 0, 4))
    fit = refit(seatless([[won], [won], [lost]]), anchor=2)
    assert fit.ratings[1].elo == pytest.approx(ELO * math.log(2))


def test_contenders_who_play_apart_are_compared_within_their_round_only():
    def apart(first, second):
        return [match((1, 9), (first, 50), [0]), match((2, 9), (second, 0), [0])]

    fit = refit(Entries.from_rounds([apart(2, 1), apart(20, 10), apart(100, 900)]), anchor=2)
    assert list(fit.ratings) == [1, 2]
    assert fit.ratings[1].elo == pytest.approx(ELO * math.log(2))


def test_repeating_each_match_within_its_round_adds_no_certainty():
    won, lost = match((1, 2), (1, 0)), match((1, 2), (0, 1))
    for scale in (2, 100):
        games = [won, won, lost] * scale
        once, tenfold = (
            refit(seatless([[game] * times for game in games])).ratings[1] for times in (1, 10)
        )
        assert width(tenfold) == pytest.approx(width(once), rel=0.02)


def test_one_match_between_two_well_played_groups_leaves_their_gap_unsure():
    fit = refit(record((1, 2, 500, 500), (3, 4, 500, 500), (2, 3, 0, 0, 1)), anchor=1)
    assert width(fit.ratings[2]) < 50
    assert width(fit.ratings[3]) > 1000


@pytest.mark.parametrize(
    ("k", "rounds", "shared_luck"), [(2, 240, 0), (2, 1200, 1), (8, 160, 0), (8, 160, 1)]
)
def test_intervals_cover_the_truth(k, rounds, shared_luck):
    rng, covered = np.random.default_rng(4), []
    for _ in range(12):
        elo = rng.normal(0, 150, 40)
        fit = refit(play(elo, at_random(40, rounds, k, rng), rng, shared_luck=shared_luck))
        truth = elo - elo.mean()
        covered += [each.elo_low < truth[id] < each.elo_high for id, each in fit.ratings.items()]
    # With a dozen rounds each, the intervals err on the wide side.
    assert 0.92 <= np.mean(covered) <= (0.98 if rounds * k > 500 else 0.995)


def test_ranks_say_which_places_are_settled():
    fit = refit(record((1, 2, 101, 99), (1, 3, 180, 20), (2, 3, 180, 20)))
    ranks = [(each.rank, each.rank_low, each.rank_high) for each in fit.ratings.values()]
    assert ranks == [(1, 1, 2), (2, 1, 2), (3, 3, 3)]
    assert [each.p_best for each in fit.ratings.values()] == pytest.approx(
        [0.55, 0.45, 0], abs=0.03
    )


def test_a_retired_snapshot_links_the_others_but_takes_no_rank():
    fit = refit(record((1, 2, 60, 40), (1, 3, 90, 10)), ranked=[2, 3])
    assert [(id, each.rank) for id, each in fit.ratings.items()] == [(1, None), (2, 1), (3, 2)]
    assert fit.ratings[2].p_best > 0.99


def test_what_results_cannot_fix_is_finite_and_marked():
    results = record(
        (1, 2, 30, 20), (2, 3, 25, 25), (4, 1, 20, 0), (2, 5, 20, 0), (6, 7, 90, 10), (8, 9, 3, 3),
        (8, 1, 4, 0),
    )  # fmt: skip
    ratings = refit(results, ranked=range(1, 11)).ratings
    assert {id: each.caveat for id, each in ratings.items() if each.caveat} == {
        4: "unbeaten",
        5: "winless",
        6: "unconnected",
        7: "unconnected",
        8: "one-sided",
        9: "one-sided",
        10: "unplayed",
    }
    assert ratings[6].elo - ratings[7].elo == pytest.approx(ELO * math.log(9))
    assert min(width(ratings[6]), width(ratings[10])) > 1500
    assert (ratings[10].rank, ratings[10].rank_low, ratings[10].p_best) == (10, 1, 0)


def test_twenty_straight_wins_are_surely_better_and_more_are_better_still():
    few, many = (refit(record((1, 2, wins, 0)), anchor=2).ratings[1] for wins in (20, 200))
    assert 0 < few.elo_low < many.elo_low
    assert few.elo < many.elo < 1200


def test_with_no_comparison_everyone_is_unplayed_and_nobody_anchors():
    for rounds in ([], [[match((1, 1), (1, 0))]]):
        fit = refit(Entries.from_rounds(rounds), ranked=[1, 2], anchor=1)
        assert [(each.elo, each.caveat) for each in fit.ratings.values()] == [(0, "unplayed")] * 2
        assert fit.anchor is None


SMALL = st.integers(0, 4)


@settings(max_examples=30)
@given(st.lists(st.tuples(SMALL, SMALL, SMALL, st.integers(-1, 2), st.integers(-1, 1)), min_size=1))
def test_any_results_give_finite_ordered_values(rows):
    match, snapshot, score, seat, team = np.transpose(rows)
    entries = Entries.of(
        round=match // 2, match=match, snapshot=snapshot, score=score, seat=seat, team=team
    )
    ratings = refit(entries, anchor=0).ratings.values()
    for each in ratings:
        assert -1e4 < each.elo_low <= each.elo <= each.elo_high < 1e4
        assert each.rank_low <= each.rank <= each.rank_high
        assert 0 <= each.error < 1e4
    assert sum(each.p_best for each in ratings) in (0, pytest.approx(1))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"score": [1, math.nan]}, "match 7 has the score nan"),
        ({"score": [1]}, "equally long"),
        ({"score": [1, 0], "round": [1, 2]}, "match 7 is in two rounds"),
        ({"score": [1, 0], "seat": [0, -5]}, "not -5"),
    ],
)
def test_broken_columns_are_refused(columns, cause):
    with pytest.raises(BadInput, match=cause):
        refit(Entries.of(match=[7, 7], snapshot=[1, 2], **columns))
