"""A batch of Pgx states behind the Arena protocol."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.arena import Info, Step
from selfplay_league.games.batched.lanes import LaneArena, LaneStep, LaneViews
from selfplay_league.games.checks import check_finite
from selfplay_league.games.lookahead import Lookahead
from selfplay_league.games.pgx import camera
from selfplay_league.games.pgx.catalogue import GAMES
from selfplay_league.games.pgx.lookahead import PgxLookahead
from selfplay_league.games.pgx.rules import LEAF, MoverView, PgxRules
from selfplay_league.games.pgx.store import StateStore
from selfplay_league.games.pictures import Picture


class PgxLanes:
    def __init__(self, rules: PgxRules, name: str | None, spec: GameSpec, count: int) -> None:
        """`name` is the game's in the catalogue, or None for a plugin's."""
        self.store = StateStore(rules, count)
        self._name = name
        self._seat_names = spec.seat_names
        self._movers = np.zeros(count, np.intp)
        self._watched = np.zeros(0)  # what the first lane's mover sees
        self._caption = ""

    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> LaneViews:
        return self._shown(lanes, self.store.start(lanes, seeds))

    def step(self, lanes: NDArray[np.intp], actions: NDArray[np.float32]) -> LaneStep:
        moves = actions[np.arange(len(lanes)), self._movers[lanes], 0].astype(np.intp)
        if lanes[0] == 0:
            self._caption = f"{self._seat_names[self._movers[0]]}: {moves[0]}"
        view = self.store.step(lanes, lanes, moves, np.zeros_like(moves))
        rewards = view.rewards.astype(np.float64)
        return LaneStep(rewards, view.terminated, view.truncated, self._shown(lanes, view))

    def info(self, lane: int, seat: int) -> Info:
        return {}

    def picture(self) -> Picture:
        return camera.picture_of(self._name, self._watched, self._movers.item(0), self._caption)

    def game_object(self) -> object:
        return None

    def close(self) -> None:
        return

    def _shown(self, lanes: NDArray[np.intp], view: MoverView) -> LaneViews:
        if self._name is None:
            _check(view)
        self._movers[lanes] = view.mover
        if lanes[0] == 0:
            self._watched = view.observation[0]
        return LaneViews(lanes, self._movers[lanes], {LEAF: view.observation}, view.legal)


def _check(view: MoverView) -> None:
    with blamed("the game"):
        check_finite(view.observation, "its `observation`")
        check_finite(view.rewards, "its `rewards`")
        if not (view.legal.any(axis=1) | view.terminated | view.truncated).all():
            raise BadInput("its `legal_action_mask` allows no action, but it is not over")


class PgxArena(LaneArena):
    def __init__(self, rules: PgxRules, name: str | None, spec: GameSpec, copies: int) -> None:
        lanes = PgxLanes(rules, name, spec, copies)
        super().__init__(lanes, spec, infos=False, step=Step.empty(spec, copies))
        self._rules = rules
        self._name = name
        self._store = lanes.store

    def lookahead(self, leaves: Collection[str]) -> Lookahead:
        assert self._name is not None  # a plugin's game does not say what it hides
        return PgxLookahead(self._rules, GAMES[self._name], self._store, self._step.returns)
