import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.results.rating import rate_results

THREE_TO_ONE = b"ada,random\n0.9,0.1\n0.9,0.1\n0.9,0.1\n0.1,0.9\n"
TWO_ROLES = b"match,role,player,score\n1,cat,a,1\n1,cat,b,0\n1,mouse,b,5\n1,mouse,a,3"


@pytest.mark.parametrize(("anchor", "elo"), [(None, 191), ("ada", 0), ("mean", 95)])
def test_a_file_is_rated_about_random_unless_another_anchor_is_named(anchor, elo):
    ada, random = rate_results(THREE_TO_ONE, anchor=anchor)
    assert (ada.rank, ada.name, round(ada.elo), ada.matches) == (1, "ada", elo, 4)
    assert ada.score == pytest.approx(0.7)
    assert ada.mu > random.mu


def test_each_role_has_its_own_leaderboard():
    assert [rate_results(TWO_ROLES, role)[0].name for role in ("cat", "mouse")] == ["a", "b"]


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ({}, "the roles cat, mouse"),
        ({"role": "mice"}, "unknown role 'mice'"),
        ({"role": "cat", "anchor": "z"}, "unknown anchor 'z'"),
    ],
)
def test_a_role_or_an_anchor_that_the_file_lacks_is_refused(named, cause):
    with pytest.raises(BadInput, match=cause):
        rate_results(TWO_ROLES, **named)


@pytest.mark.parametrize(
    "file",
    [b"winner,loser,count\nash,birch,90\nbirch,ash,10", b"p1,p2,wins,losses\nash,birch,90,10"],
)
def test_the_live_rating_of_counted_results_does_not_favour_the_last_row(file):
    ash, birch = rate_results(file)
    assert (ash.name, ash.mu > birch.mu + 10) == ("ash", True)
