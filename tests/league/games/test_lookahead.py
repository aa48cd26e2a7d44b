import numpy as np
import pytest

from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import open_game
from selfplay_league.games.lookahead import CHANCE, OVER, PayoffRange


def started(name, options=None, copies=4):
    game = open_game(name, options)
    leaves = game.spec.role().encoding
    arena = game.arena(copies, Wants(leaves=leaves))
    now = arena.reset(range(copies), range(copies))
    return arena, now, arena.lookahead(leaves)


@pytest.mark.parametrize("name", ["openspiel:connect_four", "openspiel:dots_and_boxes"])
def test_a_lookahead_shows_what_the_arena_shows_after_the_same_moves(name):
    arena, now, lookahead = started(name)
    role = arena.spec.role()
    rng = np.random.default_rng(0)
    while (shown := now.roles[role.name]).acting.any():
        copies, seats = np.nonzero(shown.acting)
        roots = lookahead.start(copies)
        assert roots.movers.tolist() == seats.tolist()
        moves = (rng.random(roots.legal.shape) * roots.legal).argmax(axis=1)
        children = lookahead.extend(np.arange(len(copies)), moves)

        actions = np.zeros((*shown.acting.shape, 1), np.float32)
        actions[copies, seats, 0] = moves
        now = arena.step({role.name: actions})
        shown = now.roles[role.name]
        assert (children.movers == OVER).tolist() == now.over[copies].tolist()
        assert children.returns.tolist() == now.returns[copies].tolist()
        assert children.legal.tolist() == shown.legal[shown.acting].tolist()
        [(leaf, seen)] = children.observation.items()
        assert seen.tolist() == shown.observation[leaf][shown.acting].tolist()


def test_chance_is_a_state_of_its_own_and_the_match_is_left_alone():
    arena, _, lookahead = started("openspiel:pig", copies=1)
    lookahead.start(np.array([0]))
    rolled = lookahead.extend(np.array([0]), np.array([0]))
    assert rolled.movers.tolist() == [CHANCE]
    assert rolled.chances == pytest.approx(np.full((1, 6), 1 / 6))
    assert len(rolled.legal) == 0

    faces = lookahead.extend(np.ones(6, np.intp), np.arange(6))
    assert faces.movers.tolist() == [1, 0, 0, 0, 0, 0]  # a one passes the turn
    assert lookahead.payoffs == PayoffRange(-1, 1, total=0)
    assert arena.states[0].history() == []


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("openspiel:kuhn_poker", "hides information"),
        ("openspiel:matrix_rps", "at the same time"),
        ("openspiel:stones_and_gems", "generator of its own"),
        ("gymnasium:CartPole-v1", "cannot be copied"),
    ],
)
def test_other_kinds_of_game_say_why_they_cannot_be_searched(name, reason):
    assert reason in open_game(name).adapter.why_unsearchable
