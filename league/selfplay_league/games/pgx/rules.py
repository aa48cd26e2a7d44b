"""A Pgx game's functions, compiled for batches, in terms of our seats and seeds."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from selfplay_league.games.pgx.packing import Packing

LEAF = "observation"


class MatchState(NamedTuple):
    """What stays on JAX's device."""

    game: Any  # Pgx's `State`
    key: Any  # [2]; the two halves of the match's seed
    steps: Any
    first: Any  # Pgx's number for the player in our first seat


class MoverView(NamedTuple):
    """What the host needs of a state. In a batch, each array has the matches first."""

    mover: Any  # a seat
    observation: Any  # the mover's
    legal: Any  # [actions]
    rewards: Any  # [seats]; of the step that led here
    terminated: Any
    truncated: Any


class PgxRules:
    """All chance is a function of the match's seed and its step, so no batch can change it."""

    def __init__(self, env: Any, stores_observation: bool) -> None:
        """The observation is most of a state's size, and no step of Pgx's own games reads it."""
        self.seats = int(env.num_players)
        self._env = env
        self._stores_observation = stores_observation
        key = jax.ShapeDtypeStruct((2,), jnp.uint32)
        state_shapes, self.view_shapes = jax.eval_shape(self._start, key)
        self._game_shapes = state_shapes.game
        self.states = Packing(state_shapes)
        self.views = Packing(self.view_shapes)
        # These take and give packed states and views, a row each.
        self.start = jax.jit(jax.vmap(self._start_packed))
        self.step = jax.jit(jax.vmap(self._step_packed))
        self.look = jax.jit(jax.vmap(self._look_packed))
        self.adopt = jax.jit(self._adopt_packed)

    def can_adopt(self, game: Any) -> bool:
        """Whether a `State` that was made elsewhere has the form of this game's."""
        ours, our_tree = jax.tree.flatten(self._game_shapes)
        theirs, their_tree = jax.tree.flatten(self._stored(game))
        same_shapes = [each.shape for each in ours] == list(map(jnp.shape, theirs))
        return bool(our_tree == their_tree and same_shapes)

    def _adopt_packed(self, game: Any, seat: Any) -> Any:
        """A block of one row, in which `seat` is to move. A search draws chance of its own."""
        first = (game.current_player - seat) % self.seats
        state = MatchState(self._stored(game), jnp.zeros(2, jnp.uint32), game._step_count, first)
        return self.states.pack(state)[None]

    def _stored(self, game: Any) -> Any:
        return game if self._stores_observation else game.replace(observation=None)

    def _start_packed(self, key: Any) -> tuple[Any, Any]:
        state, view = self._start(key)
        return self.states.pack(state), self.views.pack(view)

    def _step_packed(self, row: Any, action: Any, draw: Any) -> tuple[Any, Any]:
        state, view = self._step(self.states.unpack(row), action, draw)
        return self.states.pack(state), self.views.pack(view)

    def _look_packed(self, row: Any) -> Any:
        state = self.states.unpack(row)
        game = state.game.replace(observation=self._env.observe(state.game))
        _, view = self._shown(state._replace(game=game))
        return self.views.pack(view)

    def _start(self, key: Any) -> tuple[MatchState, MoverView]:
        game = self._env.init(jax.random.fold_in(key, 0))
        # Pgx draws who begins. Between two, that is our first seat, as in other libraries. More
        # players keep their numbers, since those may stand for teams.
        first = game.current_player if self.seats == 2 else 0
        return self._shown(MatchState(game, key, jnp.uint32(0), jnp.int32(first)))

    def _step(self, state: MatchState, action: Any, draw: Any) -> tuple[MatchState, MoverView]:
        """A match's own chance is `draw` 0. A search takes others, and so cannot foresee it."""
        steps = state.steps + 1
        key = jax.random.fold_in(jax.random.fold_in(state.key, steps), draw)
        game = state.game
        if not self._stores_observation:
            shown = self.view_shapes.observation
            game = game.replace(observation=jnp.zeros(shown.shape, shown.dtype))
        return self._shown(state._replace(game=self._env.step(game, action, key), steps=steps))

    def _shown(self, state: MatchState) -> tuple[MatchState, MoverView]:
        game = state.game
        rewards = game.rewards
        if self.seats == 2:
            rewards = jnp.where(state.first == 0, rewards, rewards[::-1])
        view = MoverView(
            mover=(game.current_player - state.first) % self.seats,
            observation=game.observation,
            legal=game.legal_action_mask,
            rewards=rewards,
            terminated=game.terminated,
            truncated=game.truncated,
        )
        return state._replace(game=self._stored(game)), view
