import random
from collections import Counter
from itertools import count

import numpy as np
import pytest

from selfplay_league.core.finals import FinalMatch, FinalRound
from selfplay_league.ratings.final_table import final_table
from tests.support.finals import chances_by_elo, duel, field_of, play_final, rules_of, won_or_lost


def record(results, repeats={}):  # noqa: B006
    """Each pair's matches won and lost by its first, which `repeats` plays so many times over."""
    numbers = count()
    return [
        duel(next(numbers), pair, [margin, margin])
        for pair, (won, lost) in results.items()
        for margin in ([1] * won + [-1] * lost) * repeats.get(pair, 1)
    ]


def players(table):
    return [row.player for row in table.items]


CYCLE = {(0, 1): (6, 4), (0, 2): (3, 7), (1, 2): (9, 1)}


@pytest.mark.parametrize("measure", ["wins", "score"])
@pytest.mark.parametrize("pair", CYCLE)
def test_playing_one_pair_fifty_times_as_often_moves_no_place_and_no_win_rate(measure, pair):
    rules = rules_of(measure=measure)
    even = final_table(rules, field_of(3), record(CYCLE))
    skewed = final_table(rules, field_of(3), record(CYCLE, {pair: 50}))
    assert players(even) == players(skewed) == ["p1", "p0", "p2"]
    for table in (even, skewed):
        assert [row.win_rate for row in table.items] == pytest.approx([0.65, 0.45, 0.4])
        assert [row.elo for row in table.items] == sorted(row.elo for row in table.items)[::-1]


def test_the_order_of_the_rounds_changes_no_bit():
    rng = np.random.default_rng(0)
    rules = rules_of(measure="score", budget=600)
    table, rounds = play_final(rules, field_of(4, 1), lambda _: rng.normal(size=2).tolist())
    random.Random(0).shuffle(rounds)
    assert final_table(rules, field_of(4, 1), rounds) == table


def test_elo_gaps_are_those_of_the_win_rates():
    table = final_table(
        rules_of(),
        field_of(2, 1),
        record({(0, 1): (750, 250), (0, 2): (900, 100), (1, 2): (750, 250)}),
    )
    first, second = table.items
    assert first.elo - second.elo == pytest.approx(400 * np.log10(3), abs=0.5)
    assert first.elo + second.elo == pytest.approx(0, abs=1e-6)
    assert second.elo - table.baselines[0].elo == pytest.approx(400 * np.log10(3), abs=1)


def test_by_score_a_few_large_wins_beat_many_small_ones():
    rounds = [duel(number, (0, 1), [1, 1] if number % 4 else [-9, -9]) for number in range(400)]
    by_wins = final_table(rules_of(), field_of(2), rounds)
    by_score = final_table(rules_of(measure="score"), field_of(2), rounds)
    assert (players(by_wins), players(by_score)) == (["p0", "p1"], ["p1", "p0"])
    assert (by_wins.items[0].margin, by_score.items[0].margin) == (None, pytest.approx(1.5))
    assert by_score.items[0].p_best > 0.99
    assert by_score.items[0].elo == by_wins.items[1].elo < 0


def test_a_baseline_takes_no_place_and_moves_no_entrant():
    results = {(0, 1): (60, 40), (0, 2): (0, 100), (1, 2): (40, 60)}
    table = final_table(rules_of(), field_of(2, 1), record(results))
    assert [(row.player, row.rank, row.prize) for row in table.items] == [
        ("p0", 1, True),
        ("p1", 2, False),
    ]
    assert [(row.rank, row.prize, row.p_best) for row in table.baselines] == [(1, False, 0)]


def test_those_who_play_apart_are_compared_on_the_same_seed():
    def apart(number):
        luck = 100 * number
        alone = [FinalMatch(lineup=[id], rated=[0], scores=[luck + id]) for id in (0, 1)]
        return FinalRound(number=number, pair=(0, 1), seed=number, matches=alone)

    table = final_table(rules_of(mode="pve"), field_of(2), list(map(apart, range(32))))
    assert (players(table), table.ties, table.items[0].caveat) == (["p1", "p0"], [], "unbeaten")


@pytest.mark.parametrize("won", [1, 2, 3, 4])
def test_a_short_run_of_wins_is_not_sure(won):
    assert final_table(rules_of(), field_of(2), record({(0, 1): (won, 0)})).ties


def test_nothing_but_draws_is_a_tie_that_lists_the_earlier_upload_first():
    table, rounds = play_final(rules_of(budget=300, prizes=5), field_of(3), lambda _: [0, 0])
    assert [tie.players for tie in table.ties] == [
        ["p0", "p1", "p2"],
        ["p1", "p0", "p2"],
        ["p2", "p0", "p1"],
    ]
    assert {(row.rank_low, row.rank_high) for row in table.items} == {(1, 3)}
    assert [row.p_best for row in table.items] == pytest.approx([1 / 3] * 3, abs=0.03)
    assert len(rounds) == 150


def test_a_few_rounds_that_were_all_split_do_not_pass_for_certainty():
    def width(rounds):
        split = [duel(number, (0, 1), [1, -1]) for number in range(rounds)]
        first, _ = final_table(rules_of(), field_of(2), split).items
        return first.elo_high - first.elo_low

    assert width(4) > 50
    assert 0 < width(400) < 5


def test_it_stops_once_the_prizes_are_sure_although_lower_places_are_not():
    play = won_or_lost(chances_by_elo([0, 0, 0, 300, 600]), np.random.default_rng(0))
    table, rounds = play_final(rules_of(prizes=2, budget=100_000), field_of(5), play)
    assert (players(table)[:2], table.ties) == (["p4", "p3"], [])
    assert [(row.rank_low, row.rank_high) for row in table.items[:3]] == [(1, 1), (2, 2), (3, 5)]
    assert len(rounds) < 500


def test_later_rounds_go_to_the_pairs_of_those_in_doubt():
    play = won_or_lost(chances_by_elo([0, 0, 0, 0, 500, 500]), np.random.default_rng(0))
    table, rounds = play_final(rules_of(budget=6000), field_of(6, 0), play)
    played = Counter(round.pair for round in rounds)
    assert [set(tie.players) for tie in table.ties] == [{"p4", "p5"}]
    assert played[4, 5] > played[0, 4] > 10 * played[0, 1] > 0
    assert len(rounds) == 3000


def test_every_pair_meets_whatever_the_budget():
    _, rounds = play_final(rules_of(budget=2), field_of(5, 1), lambda _: [1, -1])
    assert sorted(Counter(round.pair for round in rounds).values()) == [1] * 15


def test_equals_are_seldom_told_apart_although_it_looks_after_every_stage():
    play = won_or_lost(chances_by_elo([0, 0]), np.random.default_rng(0))
    tables = [play_final(rules_of(budget=500), field_of(2), play)[0] for _ in range(100)]
    assert sum(not table.ties for table in tables) <= 5


def test_the_intervals_hold_the_true_ratings_about_95_times_in_100():
    elo = np.array([-100, -50, 0, 50, 100])
    play = won_or_lost(chances_by_elo(elo), np.random.default_rng(0))
    tables = [play_final(rules_of(budget=160), field_of(5), play)[0] for _ in range(100)]
    held = [row.elo_low < elo[row.snapshot] < row.elo_high for each in tables for row in each.items]
    assert 0.92 < np.mean(held) < 0.985


@pytest.mark.parametrize(("entrants", "baselines"), [(0, 0), (0, 1), (1, 0), (1, 2)])
def test_a_field_with_no_rivals_ends(entrants, baselines):
    table, _ = play_final(rules_of(), field_of(entrants, baselines), lambda _: [1, -1])
    assert [(row.rank, row.prize, row.p_best) for row in table.items] == [(1, True, 1)] * entrants
    assert len(table.baselines) == entrants * baselines
