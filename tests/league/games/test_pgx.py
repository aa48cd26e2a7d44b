"""Pgx's games. Those that take long to compile are left out: they differ only in their rules."""

import gzip
import json
from contextlib import closing

import jax
import numpy as np
import pgx
import pyspiel
import pytest
from pgx.tic_tac_toe import TicTacToe

from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.libraries import league_defaults
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.games.lookahead import CHANCE, OVER
from selfplay_league.games.pgx.catalogue import GAMES
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from selfplay_league.play.seating import open_runner
from tests.support.games import open_made

RANDOM = {1: "random"}


def fixtures(game, count):
    return [Fixture((1,) * game.spec.seats, seed) for seed in range(count)]


def everyone_plays(arena, action):
    return arena.step({"player": np.full((arena.copies, arena.spec.seats, 1), action, np.float32)})


def test_the_catalogue_has_every_game_that_pgx_makes():
    assert set(GAMES) == set(pgx.available_envs())


def test_connect_four_shows_and_pays_what_openspiels_does():
    game = open_game("pgx:connect_four")
    states = [pyspiel.load_game("connect_four").new_initial_state() for _ in range(16)]
    matches = []
    with open_runner(game, RANDOM, 16) as runner:
        for tick in runner.play(fixtures(game, 16)):
            [(_, turn, choice)] = tick.moves
            for row, copy in enumerate(turn.copies):
                state = states[copy]
                seat = turn.seats[row]
                cells = np.array([list(line) for line in str(state).split()])
                assert seat == state.current_player()
                assert (turn.observation["observation"][row, ..., 0] == (cells == "xo"[seat])).all()
                assert np.flatnonzero(turn.legal[row]).tolist() == state.legal_actions()
                state.apply_action(int(choice.actions[row, 0]))
            matches += tick.finished
    assert all(state.is_terminal() for state in states)
    assert [match.scores for match in matches] == [states[m.number].returns() for m in matches]
    assert {match.scores[0] for match in matches} >= {-1, 1}


@pytest.mark.parametrize(("name", "matches"), [("kuhn_poker", 140), ("2048", 20)])
def test_a_match_depends_on_its_seed_and_not_on_its_batch(name, matches):
    """Each size of block is compiled anew, so only the smaller game is played in two sizes."""
    game = open_game(f"pgx:{name}", play=PlaySettings(max_steps=30))
    together = evaluate(game, RANDOM, fixtures(game, matches))
    assert evaluate(game, RANDOM, fixtures(game, 20), copies=7) == together[:20]
    assert record_match(game, RANDOM, together[-1].fixture).match.scores == together[-1].scores
    assert len({tuple(match.scores) for match in together}) > 3


def test_both_halves_of_a_seed_count():
    seeds = [number << shift for shift in (0, 32) for number in range(1, 9)]
    with closing(open_game("pgx:2048").arena(16)) as arena:
        boards = arena.reset(range(16), seeds).roles["player"].observation["observation"]
    for half in (boards[:8], boards[8:]):
        assert len({board.tobytes() for board in half}) > 4


def test_a_seat_is_told_its_place_only_where_the_game_hides_it():
    assert open_game("pgx:kuhn_poker").spec.role().encoding == ("observation", "seat")
    assert open_game("pgx:connect_four").spec.role().encoding == ("observation",)


def test_seats_may_be_given_roles_of_their_own():
    roles = {"late": ["player_1"], "early": ["player_0"]}
    whole = open_game("pgx:kuhn_poker")
    parted = open_game("pgx:kuhn_poker", play=PlaySettings(roles=roles))
    planned = fixtures(whole, 16)
    assert evaluate(parted, RANDOM, planned) == evaluate(whole, RANDOM, planned)


def test_a_new_league_starts_from_the_settings_of_the_same_game_in_openspiel():
    assert league_defaults("pgx:leduc_holdem") == league_defaults("openspiel:leduc_poker")
    assert league_defaults("pgx:minatar-breakout")["play"] == {"max_steps": 10_000}


def test_options_reach_the_game():
    assert open_game("pgx:go_9x9", {"size": 5}).spec.role().actions.choices == (26,)


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("conect_four", {}, "connect_four"),
        ("bridge_bidding", {}, "table of solved deals"),
        ("hex", {"sise": 4}, "unknown hex option 'sise'"),
        ("hex", {"size": "4"}, "size takes a whole number"),
        ("hex", {"size": 4}, "pgx:hex cannot be loaded: TypeError"),
        ("hex", {"size": 0}, "size takes a whole number"),
    ],
)
def test_what_cannot_be_loaded_is_named(name, options, complaint):
    with pytest.raises(BadInput, match=complaint):
        open_game(f"pgx:{name}", options)


def test_a_film_keeps_each_seat_to_its_own_mark():
    film = Film()
    match = record_match(open_game("pgx:connect_four"), RANDOM, Fixture((1, 1), 3), film=film).match
    frames = json.loads(gzip.decompress(film.to_bytes()))["frames"]
    marks = ["".join(frame["view"]) for frame in frames]
    assert [each.count("x") for each in marks] == [(n + 1) // 2 for n in range(match.steps + 1)]
    assert [each.count("o") for each in marks] == [n // 2 for n in range(match.steps + 1)]


def test_a_plugin_may_return_a_game_written_for_pgx():
    def own():
        return TicTacToe()

    game = open_made(own)
    assert game.spec.role().competitive
    assert game.adapter.why_unsearchable
    planned = fixtures(game, 16)
    assert evaluate(game, RANDOM, planned) == evaluate(
        open_game("pgx:tic_tac_toe"), RANDOM, planned
    )


def test_a_plugins_pgx_game_is_checked():
    class Overflowing(TicTacToe):
        def _step(self, state, action, key):
            return (
                super()._step(state, action, key).replace(rewards=jax.numpy.full(2, np.inf, "f4"))
            )

    with pytest.raises(GameFault, match="`rewards` should be finite, but holds inf"):
        open_made(Overflowing)


def test_a_search_steps_copies_of_the_states_and_leaves_the_matches_alone():
    game = open_game("pgx:connect_four")
    with closing(game.arena(4, Wants(["observation"]))) as arena:
        arena.reset(range(4), range(4))
        everyone_plays(arena, 0)
        lookahead = arena.lookahead(["observation"])
        assert lookahead.start(np.array([3, 1])).movers.tolist() == [1, 1]
        parents = np.array([0, 1])
        for depth, moves in enumerate([(1, 1), (0, 0), (1, 1), (0, 0), (1, 1), (0, 5)]):
            reached = lookahead.extend(parents, np.array(moves))
            parents = np.array([2, 3]) + 2 * depth
        assert reached.movers.tolist() == [OVER, 1]
        assert reached.returns.tolist() == [[1, -1], [0, 0]]
        assert len(reached.legal) == 1

        for _ in range(70):  # past the store's first size
            lookahead.extend(np.zeros(16, np.intp), np.full(16, 2))
        again = lookahead.extend(np.array([0]), np.array([6]))
        shown = everyone_plays(arena, 6).roles["player"].observation["observation"]
        assert shown[3, 0].sum() == 2
        assert (again.observation["observation"][0] == shown[3, 0]).all()


def test_a_search_draws_chance_of_its_own():
    game = open_game("pgx:2048")
    with closing(game.arena(16, Wants(["observation"]))) as arena:
        arena.reset(range(16), range(16))
        lookahead = arena.lookahead(["observation"])
        moves = lookahead.start(np.arange(16)).legal.argmax(axis=1)
        waiting = lookahead.extend(np.arange(16), moves)
        assert (waiting.movers == CHANCE).all()
        assert waiting.chances.sum(axis=1).tolist() == [1] * 16
        boards = [
            lookahead.extend(np.arange(16, 32), np.full(16, draw)).observation["observation"]
            for draw in range(waiting.chances.shape[1])
        ]
        after = arena.step({"player": moves.reshape(16, 1, 1).astype(np.float32)})
        real = after.roles["player"].observation["observation"][:, 0]
    foreseen = np.array([(drawn == real).all(axis=(1, 2, 3)) for drawn in boards])
    assert foreseen.mean(axis=1).max() < 0.5
    assert foreseen.any(axis=0).mean() > 0.5


def test_a_game_that_hides_cards_cannot_be_searched():
    assert "hides" in open_game("pgx:kuhn_poker").adapter.why_unsearchable
