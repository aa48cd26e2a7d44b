"""A plugin's `BatchedGame` as lanes, with every answer of its own checked."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.batched_game import BatchedGame
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.arena import Info
from selfplay_league.games.batched.lanes import LaneStep, LaneViews
from selfplay_league.games.checks import LARGEST_REWARD, reward_complaint
from selfplay_league.games.environments.camera import picture_of
from selfplay_league.games.environments.codecs import Codecs
from selfplay_league.games.environments.driver import unpack
from selfplay_league.games.environments.observations import MASK
from selfplay_league.games.pictures import Picture


@dataclass(frozen=True)
class LanePlan:
    make: Callable[[int], BatchedGame]  # with so many lanes
    seats: tuple[str, ...]
    codecs: Codecs
    play: PlaySettings


class PluginLanes:
    def __init__(self, plan: LanePlan, count: int) -> None:
        self._plan = plan
        # Made at the first reset, where a process of `play.processes` can report its failure.
        self._game: BatchedGame | None = None
        self._seeds = np.zeros(count, np.uint64)
        self._step_counts = np.zeros(count, np.int64)
        self._acting = np.zeros((count, len(plan.seats)), np.bool_)
        self._moves = np.zeros((len(plan.seats), 0), np.float32)  # the first lane's last
        self._movers: list[int] = []

    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> LaneViews:
        if self._game is None:
            with blamed("making the game", self._plan.play.step_seconds):
                self._game = self._plan.make(len(self._seeds))
        self._seeds[lanes] = seeds
        self._step_counts[lanes] = 0
        with self._blamed("at reset"):
            self._game.reset(lanes.copy(), seeds.copy())
            return self._shown(self._game, lanes, np.zeros(len(lanes), np.bool_))

    def step(self, lanes: NDArray[np.intp], actions: NDArray[np.float32]) -> LaneStep:
        game = self.game_object()
        acting = self._acting[lanes]
        # What a lane's last match left there must not reach the next.
        actions = np.where(acting[:, :, None], actions, 0)
        if lanes[0] == 0:
            self._moves = actions[0]
            self._movers = np.flatnonzero(acting[0]).tolist()
        self._step_counts[lanes] += 1
        with self._blamed("in a step"):
            answer = game.step(lanes.copy(), self._plan.codecs.action.nested_batch(actions))
            rewards, terminated, truncated = unpack(
                answer, "step", "rewards", "terminated", "truncated"
            )
            rewards = _array(rewards, "its rewards", acting.shape).astype(np.float64)
            terminated = _array(terminated, "`terminated`", lanes.shape).astype(np.bool_)
            truncated = _array(truncated, "`truncated`", lanes.shape).astype(np.bool_)
            wrong = ~(np.abs(rewards) < LARGEST_REWARD)
            if wrong.any():
                row, seat = np.argwhere(wrong)[0]
                raise self._fault(reward_complaint(rewards[row, seat]), lanes[row], seat)
            shown = self._shown(game, lanes[~terminated], truncated[~terminated])
        return LaneStep(rewards, terminated, truncated, shown)

    def info(self, lane: int, seat: int) -> Info:
        with self._blamed("as it gave an info"):
            return dict(self.game_object().info(lane, seat))

    def picture(self) -> Picture:
        game = self.game_object()
        names = self._plan.seats
        codec = self._plan.codecs.action
        moves = {names[seat]: codec.nested(self._moves[seat]) for seat in self._movers}
        with self._blamed("as it was drawn"):
            drawn = game.render(0)
            if drawn is None:
                seats = np.flatnonzero(self._acting[0])
                drawn = str(game.observe(np.zeros_like(seats), seats))
            return picture_of(drawn, moves)

    def game_object(self) -> BatchedGame:
        assert self._game is not None
        return self._game

    def close(self) -> None:
        if self._game is not None:
            with self._blamed("as it was closed"):
                self._game.close()
            self._game = None

    def _shown(
        self, game: BatchedGame, lanes: NDArray[np.intp], truncated: NDArray[np.bool_]
    ) -> LaneViews:
        """Those who would act in a truncated match see it too, since its value is estimated."""
        plan = self._plan
        acting = np.zeros((0, len(plan.seats)), np.bool_)
        if len(lanes):
            shape = (len(lanes), len(plan.seats))
            acting = _array(game.acting(lanes.copy()), "`acting`", shape).astype(np.bool_)
        stuck = ~(acting.any(axis=1) | truncated)
        if stuck.any():
            raise self._fault("no seat acts, but the match is not over", lanes[stuck][0])
        self._acting[lanes] = acting
        rows, seats = np.nonzero(acting)
        lanes = lanes[rows]
        legal = np.ones((len(rows), sum(plan.codecs.action.actions.choices)), np.bool_)
        if not len(rows):
            return LaneViews(lanes, seats, {}, legal)

        given = game.observe(lanes.copy(), seats.copy())
        observation = plan.codecs.observation.read_batch(given, len(rows))
        found = plan.codecs.observation.first_outside(
            observation, (np.arange(len(rows)),), plan.play.check_bounds
        )
        if found is None and isinstance(given, Mapping) and MASK in given and legal.size:
            deciding = np.flatnonzero(~truncated[rows])
            masks = _array(given[MASK], MASK, legal.shape)[deciding]
            legal[deciding] = masks == 1
            if wrong := plan.codecs.action.first_wrong_mask(masks):
                found = deciding.item(wrong[0]), wrong[1]
        if found:
            row, complaint = found
            raise self._fault(complaint, lanes[row], seats[row])
        return LaneViews(lanes, seats, observation, legal)

    def _fault(self, complaint: str, lane: int, seat: int | None = None) -> BadInput:
        who = "" if seat is None else f"seat {self._plan.seats[seat]!r} in "
        return BadInput(
            f"{who}lane {lane}, after {self._step_counts[lane]} steps "
            f"with seed {self._seeds[lane]}: {complaint}"
        )

    def _blamed(self, when: str) -> AbstractContextManager[None]:
        return blamed(f"the game, {when}", self._plan.play.step_seconds)


def _array(values: Any, what: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise BadInput(f"{what} should be an array of numbers, but is {values!r:.60}")
    if array.shape != shape:
        raise BadInput(f"{what} should have the shape {list(shape)}, not {list(array.shape)}")
    return array
