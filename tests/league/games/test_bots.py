"""Which bots a league has."""

import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate

plugin = Plugin()


@plugin.bot
def first(observation, legal, rng):
    return int(legal.argmax())


def with_bots(name, bots, **more):
    return open_game(f"openspiel:{name}", play=PlaySettings(bots=bots), **more)


@pytest.mark.parametrize(
    ("name", "searches"),
    [
        ("connect_four", ["mcts-100"]),
        ("othello", ["mcts-25"]),
        ("backgammon", ["mcts-5"]),
        ("chess", []),
    ],
)
def test_a_longer_game_gets_a_cheaper_search(name, searches):
    assert with_bots(name, None).spec.role().bots == ("random", *searches)


@pytest.mark.parametrize(
    ("chosen", "bots"),
    [
        (None, ["mcts-100", "first"]),
        ([], []),
        (["mcts-7", "random", "mcts-7", "mcts-400"], ["mcts-7", "mcts-400"]),
        (["first"], ["first"]),
    ],
)
def test_a_league_chooses_its_bots_beside_random(chosen, bots):
    assert with_bots("tic_tac_toe", chosen, plugin=plugin).spec.role().bots == ("random", *bots)


def test_the_stronger_of_two_chosen_searches_wins():
    game = with_bots("connect_four", ["mcts-2", "mcts-200"])
    fixtures = [Fixture((1, 2), seed) for seed in range(6)]
    played = evaluate(game, {1: "mcts-2", 2: "mcts-200"}, fixtures)
    assert [match.scores[1] for match in played] == [1] * 6


def test_a_stored_league_keeps_the_search_that_it_was_made_with():
    known = with_bots("othello", ["mcts-100"]).spec
    game = with_bots("othello", None, known=known)
    assert game.spec.role().bots == ("random", "mcts-100")
    assert game.adapter.has_bot("mcts-100")


@pytest.mark.parametrize(
    ("name", "bot"),
    [
        ("tic_tac_toe", "mcts-1"),
        ("tic_tac_toe", "mcts-010"),
        ("tic_tac_toe", "mcts-100001"),
        ("tic_tac_toe", "minimax"),
        ("kuhn_poker", "mcts-100"),
    ],
)
def test_a_bot_that_the_game_cannot_have_is_refused(name, bot):
    with pytest.raises(
        BadInput, match=f"play.bots: unknown bot '{bot}'.*2 to 100000.*hide nothing"
    ):
        with_bots(name, [bot])
