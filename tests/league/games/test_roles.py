import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support.games import open_ours, plugin
from tests.support.networks import new_learner

ONE_ROLE = {"fighter": ["red_0", "red_1", "blue_0", "blue_1"]}
TEAMS = [["red_0", "red_1"], ["blue_0", "blue_1"]]


def roles(game):
    return {role.name: (role.seats, role.competitive) for role in game.spec.roles}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gymnasium:CartPole-v1", {"player": ((0,), False)}),
        ("pettingzoo:classic/rps_v2", {"player": ((0, 1), True)}),
        ("pettingzoo:classic/tictactoe_v3", {"player": ((0, 1), True)}),
        ("pettingzoo:mpe2/simple_spread_v4", {"agent": ((0, 1, 2), False)}),
        (
            "pettingzoo:mpe2/simple_tag_v4",
            {"adversary": ((0, 1, 2), False), "agent": ((3,), False)},
        ),
        ("pufferlib:ocean/multiagent", {"player": ((0, 1), False)}),
        ("plugin:Relay", {"red": ((0, 2), False), "blue": ((1, 3), False)}),
        ("plugin:TakingTurns", {"player": ((0, 1), True)}),
        ("openspiel:lewis_signaling", {"player": ((0, 1), False)}),
        ("openspiel:tiny_hanabi", {"player": ((0, 1), False)}),
    ],
)
def test_roles_and_rivalry_are_inferred(name, expected):
    assert roles(open_game(name, plugin=plugin)) == expected


def test_roles_teams_and_cooperation_can_be_declared():
    teams = open_ours("Relay", roles=ONE_ROLE, teams=TEAMS)
    assert roles(teams) == {"fighter": ((0, 1, 2, 3), True)}
    assert teams.spec.role().sides == ((0, 2), (1, 3))
    assert roles(open_ours("TakingTurns", cooperative=True)) == {"player": ((0, 1), False)}


def test_an_openspiel_game_plays_the_same_when_split_into_roles():
    whole = open_game("openspiel:kuhn_poker", {"players": 3})
    split = {"dealer": ["player_1"], "guest": ["player_0", "player_2"]}
    parts = open_game("openspiel:kuhn_poker", {"players": 3}, PlaySettings(roles=split))
    fixtures = [Fixture((1, 1, 1), seed) for seed in range(30)]
    assert evaluate(parts, {1: "random"}, fixtures) == evaluate(whole, {1: "random"}, fixtures)
    guest = new_learner(parts, role="guest").network
    assert len(evaluate(parts, {1: "random", 2: guest}, [Fixture((2, 1, 2), 0)])) == 1


@pytest.mark.parametrize(
    ("name", "play", "cause"),
    [
        ("plugin:Relay", {"roles": {"all": ["red_0"]}}, "no role to blue_0, blue_1, red_1"),
        ("plugin:Relay", {"teams": [["red_0", "rad_1"]]}, "play.teams: .* did you mean 'red_1'"),
        ("plugin:Relay", {"teams": [["red_0"], ["red_0"]]}, "names the seat 'red_0' 2 times"),
        ("gymnasium:CartPole-v1", {"score": "win"}, "needs two sides"),
        (
            "pettingzoo:mpe2/simple_speaker_listener_v4",
            {"roles": {"both": ["speaker_0", "listener_0"]}},
            r"speaker_0 sees observation \[3\] .*, and listener_0 sees observation \[11\]",
        ),
    ],
)
def test_a_declaration_that_cannot_hold_says_why(name, play, cause):
    with pytest.raises(BadInput, match=cause):
        open_game(name, {}, PlaySettings(**play), plugin)
