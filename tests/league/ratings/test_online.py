import math

import pytest

from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.rounds import Scores, snapshot_scores

FRESH = {1: Live(), 2: Live()}


def rate_round(before, scores):
    """Each one's mu and sigma after one match."""
    after = advanced(before, [{id: [score] for id, score in scores.items()}])
    return {id: after[id][:2] for id in scores}


def test_a_first_win_moves_ratings_by_openskills_reference_amount():
    # The reference has openskill's default tau, which ours leaves out: hence the tolerance.
    rated = rate_round(FRESH, {1: -1, 2: 1})
    assert rated[2] == pytest.approx((27.635389, 8.065901), abs=1e-3)
    assert rated[1] == pytest.approx((22.364611, 8.065901), abs=1e-3)


def test_a_tie_stays_a_tie_through_rounding_errors():
    rated = rate_round(FRESH, {1: 0.1 + 0.2, 2: 0.3})
    assert rated[1][0] == rated[2][0] == pytest.approx(25)


@pytest.mark.parametrize("scores", [(0.1, 0.9), (-0.5, 0.5), (7.2, 7.3), (-1e300, 1e300)])
def test_any_higher_score_is_a_win(scores):
    assert rate_round(FRESH, dict(enumerate(scores, 1))) == rate_round(FRESH, {1: -1, 2: 1})


def test_uncertainty_only_ever_falls():
    skills = {1: Live(60, 0.5), 2: Live(0, 0.5)}
    assert rate_round(skills, {1: 1, 2: -1})[1][1] <= 0.5


def test_a_snapshot_is_never_compared_with_itself():
    assert rate_round(FRESH, {1: 1.0}) == {1: Live()[:2]}


def test_a_nan_score_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        rate_round(FRESH, {1: math.nan, 2: 1})


def test_a_snapshots_score_is_the_mean_over_its_seats_and_partners_count_for_nobody():
    matches = [
        Scores(lineup=(1, 2, 1, 9), scores=(3, -4, 1, 50), rated=(0, 1, 2)),
        Scores(lineup=(2, 1, 2, 1), scores=(0, 2, -2, 50), rated=(0, 1, 2)),
    ]
    assert snapshot_scores(matches) == {1: [2, 2], 2: [-4, -1]}
