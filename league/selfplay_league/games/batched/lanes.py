"""The arena of a game with any number of seats whose lanes are reset and stepped one by one."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import GameSpec
from selfplay_league.core.turns import Observation
from selfplay_league.games.arena import Info, RoleActions, Step
from selfplay_league.games.pictures import Picture


class LaneViews(NamedTuple):
    """What some seats see, a row each. Each must then act, unless its match is over."""

    lanes: NDArray[np.intp]
    seats: NDArray[np.intp]
    observation: Observation  # [rows, ...]
    legal: NDArray[np.bool_]  # [rows, all choices' options]


class LaneStep(NamedTuple):
    rewards: NDArray[np.float64]  # [lanes, seats]
    terminated: NDArray[np.bool_]  # [lanes]
    truncated: NDArray[np.bool_]
    shown: LaneViews


class Lanes(Protocol):
    """Matches that neither disturb each other nor restart by themselves."""

    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> LaneViews: ...

    def step(self, lanes: NDArray[np.intp], actions: NDArray[np.float32]) -> LaneStep:
        """`actions` is `[lanes, seats, action width]`, and stale where a seat does not act."""

    def info(self, lane: int, seat: int) -> Info: ...

    def picture(self) -> Picture:
        """Of the first lane."""

    def game_object(self) -> object: ...

    def close(self) -> None: ...


class LaneArena:
    """A copy is a lane. All seats have the same spaces, whatever their roles."""

    def __init__(self, lanes: Lanes, spec: GameSpec, infos: bool, step: Step) -> None:
        """It writes into `step`, whose arrays may be part of a larger arena's."""
        self.spec = spec
        self.copies = len(step.over)
        self._lanes = lanes
        self._wants_infos = infos
        self._step = step
        self._roles = np.empty(spec.seats, np.intp)  # each seat's, by number
        self._columns = np.empty(spec.seats, np.intp)  # and its place among that role's seats
        for number, role in enumerate(spec.roles):
            self._roles[list(role.seats)] = number
            self._columns[list(role.seats)] = range(len(role.seats))

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        lanes = np.array(copies, np.intp)
        self._step.stop(lanes)
        self._step.returns[lanes] = 0
        self._show(self._lanes.reset(lanes, np.array(seeds, np.uint64)))
        self._read_infos(lanes)
        return self._step

    def step(self, actions: RoleActions) -> Step:
        step = self._step
        running = np.zeros(self.copies, np.bool_)
        width = self.spec.roles[0].actions.width
        joint = np.empty((self.copies, self.spec.seats, width), np.float32)
        for role in self.spec.roles:
            seats = step.roles[role.name]
            running[np.flatnonzero(seats.acting) // len(role.seats)] = True
            joint[:, role.seats] = actions[role.name]
            seats.acting[:] = False
        step.clear_results()
        lanes = np.flatnonzero(running)
        if len(lanes):
            self._record(lanes, self._lanes.step(lanes, joint.take(lanes, axis=0)))
        return step

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)

    def close(self) -> None:
        self._lanes.close()

    def picture(self) -> Picture:
        return self._lanes.picture()

    def game_object(self) -> object:
        return self._lanes.game_object()

    def _record(self, lanes: NDArray[np.intp], outcome: LaneStep) -> None:
        step = self._step
        paid = np.unique(np.flatnonzero(outcome.rewards) // self.spec.seats)
        rewards = outcome.rewards[paid]
        step.returns[lanes[paid]] += rewards
        for role in self.spec.roles:
            seats = step.roles[role.name]
            seats.reward[lanes[paid]] = rewards[:, role.seats]
            seats.terminated[lanes[outcome.terminated]] = True
            seats.truncated[lanes[outcome.truncated & ~outcome.terminated]] = True
        over = lanes[outcome.terminated | outcome.truncated]
        step.over[over] = True
        self._show(outcome.shown)
        step.stop(over)
        self._read_infos(lanes)

    def _show(self, shown: LaneViews) -> None:
        has_one_role = len(self.spec.roles) == 1
        for number, role in enumerate(self.spec.roles):
            rows = slice(None) if has_one_role else self._roles[shown.seats] == number
            cells = shown.lanes[rows], self._columns[shown.seats[rows]]
            seats = self._step.roles[role.name]
            seats.acting[cells] = True
            seats.legal[cells] = shown.legal[rows]
            for leaf, values in shown.observation.items():
                seats.observation[leaf][cells] = values[rows]

    def _read_infos(self, lanes: NDArray[np.intp]) -> None:
        if self._wants_infos:
            for lane in lanes.tolist():
                for seat in range(self.spec.seats):
                    self._step.infos[lane, seat] = self._lanes.info(lane, seat)
