import math

import numpy as np
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.records import parse
from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.gate import judge, pair_bins
from selfplay_league.ratings.rounds import Scores
from tests.league.ratings.leagues import pair_chances, record, run_gate

DEFAULT = GateSettings()


@pytest.mark.parametrize(
    ("bins", "elo0", "elo1", "llr"),
    [
        ([10789, 19328, 33806, 19402, 10543], -3, 1, 2.131068),
        ([39, 2226, 31451, 2412, 40], 0.2, 0.9, 2.162543),
    ],
)
def test_the_ratio_is_fishtests(bins, elo0, elo1, llr):
    evidence = judge(bins, GateSettings(elo0=elo0, elo1=elo1))
    assert evidence.llr == pytest.approx(llr, abs=1e-6)
    assert (evidence.fail_at, evidence.pass_at) == pytest.approx((-2.944, 2.944), abs=1e-3)


def test_straight_wins_count_as_coin_tosses_would():
    each = math.log(2 / (1 + 10 ** (-30 / 400)))
    assert judge([0, 0, 0, 0, 10], DEFAULT).llr == pytest.approx(10 * each)


@pytest.mark.parametrize(("bin", "verdict"), list(enumerate(["fail"] * 3 + ["pass"] * 2)))
def test_one_result_over_and_over_decides_soon_but_not_at_once(bin, verdict):
    evidence = run_gate(np.eye(5)[bin], DEFAULT, 1, np.random.default_rng(0))
    assert evidence.verdict == verdict
    assert 20 < evidence.pairs < 50


def test_the_cap_ends_the_test_undecided_unless_the_evidence_is_in():
    capped = GateSettings(max_pairs=40)
    assert judge([0] * 5, capped).verdict == "continue"
    assert judge([2, 8, 18, 10, 2], capped).verdict == "undecided"
    assert judge([0, 0, 0, 0, 40], capped).verdict == "pass"


@pytest.mark.parametrize("game", [{}, {"draws": 0.5}, {"repeated": True}])
@pytest.mark.parametrize(("elo", "wrong"), [(0, "pass"), (160, "fail")])
def test_error_rates_hold(game, elo, wrong):
    rng, settings = np.random.default_rng(0), GateSettings(elo1=160)
    runs = [run_gate(pair_chances(elo, **game), settings, 8, rng) for _ in range(200)]
    assert np.mean([run.verdict == wrong for run in runs]) <= 0.07


def test_rounds_fall_into_bins_whether_contenders_meet_or_play_apart():
    def match(lineup, scores):
        return Scores(lineup, scores, range(len(lineup)))

    rounds = [
        [match((7, 3), (1, -1)), match((3, 7), (0, 0))],
        [match((7, 3), (1, -1)), match((3, 7), (9, -9))],
        [match((7,), (20,)), match((3,), (10,))],
    ]
    assert pair_bins(Entries.from_rounds(rounds), 7) == [0, 0, 1, 1, 1]
    assert pair_bins(Entries.from_rounds(rounds), 3) == [1, 1, 1, 0, 0]
    assert pair_bins(Entries.from_rounds([]), 3) == [0] * 5


def test_senseless_input_is_refused():
    with pytest.raises(BadInput, match=r"elo0 \(40\) must be less than elo1 \(30\)"):
        parse(GateSettings, {"elo0": 40}, "the gate")
    with pytest.raises(BadInput, match="five counts"):
        judge([1, 2, 3], DEFAULT)
    with pytest.raises(BadInput, match="between 9 and one other"):
        pair_bins(record((1, 2, 1, 0)), 9)
