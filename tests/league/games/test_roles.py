import pytest
from gymnasium.spaces import Discrete

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from tests.support import their_games
from tests.support.games import open_made, open_ours, plugin
from tests.support.networks import new_learner
from tests.support.servers import ROOT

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


def with_seats(*names, wider=None):
    class Seated(their_games.NoughtsAndCrosses):
        possible_agents = names

        def action_space(self, agent):
            return Discrete(3 if agent == wider else 2)

    return Seated


def test_noughts_and_crosses_are_one_role_of_rivals():
    game = open_game("plugin:NoughtsAndCrosses", plugin=their_games.plugin)
    assert roles(game) == {"player": ((0, 1), True)}


@pytest.mark.parametrize(
    ("seats", "expected"),
    [
        (("o", "x"), ["player"]),
        (("noughts", "crosses"), ["player"]),
        (("Left", "Right"), ["player"]),
        (("north", "east", "south", "west"), ["player"]),
        (("player_a", "player_b"), ["player"]),
        (("playerX", "playerO"), ["player"]),
        (("agent_one", "agent_two"), ["player"]),
        (("x", "y"), ["x", "y"]),
        (("left", "goalkeeper"), ["left", "goalkeeper"]),
        (("left_0", "left_1", "right_0", "right_1"), ["left", "right"]),
        (("north",), ["north"]),
    ],
)
def test_names_that_only_tell_seats_apart_make_one_role(seats, expected):
    assert list(roles(open_made(with_seats(*seats), cooperative=False))) == expected


def test_places_with_other_spaces_or_bots_of_their_own_stay_apart():
    assert list(roles(open_made(with_seats("X", "O", wider="O"), cooperative=False))) == ["X", "O"]
    own = Plugin()
    own.game(their_games.NoughtsAndCrosses)

    @own.bot(role="O")
    def blocker(observation, legal, rng):
        return 0

    assert open_game("plugin:NoughtsAndCrosses", plugin=own).spec.role("O").bots[1:] == ("blocker",)


@pytest.fixture
def stored():
    return GameSpec.model_validate_json(
        (ROOT / "tests/data/noughts_and_crosses_0.1.0.json").read_text()
    )


def test_a_league_stored_by_the_first_release_keeps_its_roles(stored):
    game = open_game(stored.name, plugin=their_games.plugin, known=stored)
    assert game.spec.roles == stored.roles
    assert list(roles(game)) == ["X", "O"]
    roster = {1: new_learner(game, role="X").network, 2: "random"}
    matches = evaluate(game, roster, [Fixture((1, 2), seed) for seed in range(30)])
    assert {tuple(match.scores) for match in matches} == {(1, -1), (0, 0), (-1, 1)}


@pytest.mark.parametrize(
    "changed", [with_seats("O", "X"), with_seats("X", "O", "Z"), with_seats("X", "O", wider="O")]
)
def test_stored_roles_do_not_hide_that_the_game_has_changed(stored, changed):
    own = Plugin()
    own.game(changed)
    with pytest.raises(GameFault, match="other seats or spaces"):
        open_game("plugin:Seated", plugin=own, known=stored)
