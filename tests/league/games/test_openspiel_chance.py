"""OpenSpiel's games that draw chance from a generator of their own."""

import pyspiel
import pytest

from selfplay_league.games.game import open_game
from selfplay_league.games.openspiel.seeding import game_for_seed
from selfplay_league.play.determinism import traced
from selfplay_league.play.random_play import RandomPlay
from tests.league.games.test_openspiel import GAMES
from tests.support.games import open_made
from tests.support.inspection import report_on

SAMPLED = ["bridge_uncontested_bidding", "negotiation", "stones_and_gems"]
# Within walls: the agent, and a blob that grows by chance.
BLOB = "\n".join(
    ["7|3|20|1", "19|19|19|19|19|19|19", "19|00|19|01|23|01|19", "19|19|19|19|19|19|19"]
)
LARGEST_SEED = 2**63 - 1


def digests(game, seeds, copies):
    random_play = RandomPlay(game, print)
    with random_play.runner(copies) as runner:
        return [trace.digest for trace in traced(random_play, runner, seeds)]


def test_only_games_with_sampled_chance_are_loaded_for_each_match():
    games = {name: pyspiel.load_game(name) for name in GAMES}
    sampled = pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
    assert [name for name in GAMES if games[name].get_type().chance_mode == sampled] == SAMPLED
    assert [name for name in GAMES if game_for_seed(games[name])] == SAMPLED


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("negotiation", {}),
        ("negotiation", {"rng_seed": 2**31 - 1}),
        ("bridge_uncontested_bidding", {"num_redeals": 1, "subgame": "2NT"}),
        ("stones_and_gems", {"grid": BLOB, "blob_max_percentage": 1}),
        ("hanabi", {"random_start_player": True}),
        ("misere", {"game": {"name": "negotiation"}}),
    ],
)
def test_one_seed_gives_one_match_whatever_the_batch(name, options):
    game = open_game(f"openspiel:{name}", options)
    seeds = [0, 1, 2, 3, 4, LARGEST_SEED]
    alone = digests(game, seeds, copies=1)
    assert digests(game, seeds[::-1], copies=4)[::-1] == alone
    assert game.adapter.unseeded is None


@pytest.mark.parametrize("name", ["negotiation", "bridge_uncontested_bidding"])
def test_each_seed_has_a_deal_of_its_own(name):
    arena = open_game(f"openspiel:{name}").arena(9)
    arena.reset(range(9), [*range(8), 0])
    deals = [str(state) for state in arena.states]
    assert len(set(deals)) == 8
    assert deals[0] == deals[-1]


def test_a_wrapped_game_from_a_plugin_is_seeded_too():
    game = open_made(lambda: pyspiel.load_game("zerosum(game=negotiation())"))
    assert digests(game, [0, 1, 2], copies=1) == digests(game, [2, 1, 0], copies=3)[::-1]


def test_a_game_that_cannot_be_seeded_says_so():
    options = {"epsilon": 1, "seed": 1, "game": {"name": "tic_tac_toe"}}
    report = report_on(open_game("openspiel:add_noise", options), matches=2, copies=2)
    assert report[-1].startswith("determinism: no; add_noise draws")
