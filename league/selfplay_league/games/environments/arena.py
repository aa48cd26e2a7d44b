"""Copies of an environment behind the Arena protocol, with all that they return checked."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import RoleActions, RoleStep, Step
from selfplay_league.games.checks import LARGEST_REWARD, reward_complaint
from selfplay_league.games.environments.camera import Camera
from selfplay_league.games.environments.codecs import Codecs
from selfplay_league.games.environments.driver import SEEDS, Agent, Driver, Frame, close_env
from selfplay_league.games.pictures import Picture


@dataclass(frozen=True)
class EnvironmentPlan:
    make: Callable[[], Driver]
    codecs: Mapping[Agent, Codecs]  # in the order of the seats
    play: PlaySettings


class _Seat(NamedTuple):
    number: int
    role: str
    column: int
    arrays: RoleStep
    codecs: Codecs


class EnvironmentArena:
    def __init__(self, plan: EnvironmentPlan, spec: GameSpec, wants: Wants, step: Step) -> None:
        """It writes into `step`, whose arrays may be part of a larger arena's."""
        self.spec = spec
        self.copies = len(step.over)
        self._plan = plan
        self._step = step
        self._wants = wants
        self._agents = list(plan.codecs)  # by seat
        self._seats: dict[Agent, _Seat] = {}
        for role in spec.roles:
            arrays = step.roles[role.name]
            for column, seat in enumerate(role.seats):
                agent = self._agents[seat]
                self._seats[agent] = _Seat(seat, role.name, column, arrays, plan.codecs[agent])
        self._unchecked = {name: np.zeros_like(role.acting) for name, role in step.roles.items()}
        self._drivers: dict[int, Driver] = {}
        self._cameras: dict[int, Camera] = {}
        self._acting: list[list[Agent]] = [[] for _ in range(self.copies)]
        self._seeds = [0] * self.copies
        self._step_counts = [0] * self.copies
        self._busy_with: tuple[int, Sequence[Agent]] = (0, ())  # for the message, if it fails

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        self._step.returns[copies] = 0
        for copy, seed in zip(copies, seeds, strict=True):
            self._seeds[copy] = seed % SEEDS
            self._step_counts[copy] = 0
            self._busy_with = copy, ()
            if self._wants.infos:
                for seat in range(self.spec.seats):
                    self._step.infos[copy, seat] = {}
            with self._blamed():
                if self._wants.fresh and copy in self._drivers:
                    close_env(self._drivers.pop(copy).env)
                if copy not in self._drivers:
                    self._drivers[copy] = self._plan.make()
                if self._wants.replay:
                    patience = self._plan.play.step_seconds
                    env = self._drivers[copy].env
                    self._cameras[copy] = Camera(env, patience, self._wants.prefers_text)
                frame = self._drivers[copy].reset(self._seeds[copy])
                if self._cameras:
                    self._cameras[copy].follow({}, frame)
                if not frame.acting:
                    raise BadInput("no agent acts, so the match is over before it begins")
                self._show(copy, frame)
        with self._blamed():
            self._check_values()
        return self._step

    def step(self, actions: RoleActions) -> Step:
        step = self._step
        live = np.zeros(self.copies, np.bool_)
        for role in step.roles.values():
            live |= role.acting.any(axis=1)
            role.acting[:] = False
        step.clear_results()
        running = np.flatnonzero(live).tolist()
        with self._blamed():
            for copy in running:
                self._busy_with = copy, self._acting[copy]
                self._step_counts[copy] += 1
                chosen = {}
                for agent in self._acting[copy]:
                    seat = self._seats[agent]
                    chosen[agent] = seat.codecs.action.nested(actions[seat.role][copy, seat.column])
                frame = self._drivers[copy].step(chosen)
                if self._cameras:
                    self._cameras[copy].follow(chosen, frame)
                self._record_results(copy, frame)
                self._show(copy, frame)
            self._check_values()
        return step

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)

    def close(self) -> None:
        with blamed("closing the game", self._plan.play.step_seconds):
            while self._drivers:
                close_env(self._drivers.popitem()[1].env)

    def picture(self) -> Picture:
        return self._cameras[0].picture()

    def game_object(self) -> object:
        env = self._drivers[0].env
        return getattr(env, "unwrapped", env)

    def _record_results(self, copy: int, frame: Frame) -> None:
        """Take in the rewards, and whose play has ended."""
        for agent, reward in frame.rewards.items():
            seat = self._seat(copy, agent)
            value = _number(reward)
            seat.arrays.reward[copy, seat.column] = value
            self._step.returns[copy, seat.number] += value
        self._step.over[copy] = not frame.acting
        ended = (*frame.terminated, *frame.truncated) if frame.acting else self._seats
        for agent in ended:
            seat = self._seat(copy, agent)
            cell = (copy, seat.column)
            arrays = seat.arrays
            cut_short = agent in frame.truncated and agent not in frame.terminated
            arrays.truncated[cell] = cut_short
            arrays.terminated[cell] = not cut_short
            if agent not in frame.observations:
                continue
            if cut_short:
                seat.codecs.observation.write(frame.observations[agent], arrays.observation, cell)
                self._unchecked[seat.role][cell] = True
            elif self._wants.infos:
                # Only reward shaping looks at this one, and many games leave junk in it.
                with suppress(BadInput):
                    seat.codecs.observation.write(
                        frame.observations[agent], arrays.observation, cell
                    )

    def _show(self, copy: int, frame: Frame) -> None:
        # In the seats' order, whatever order the game keeps its agents in.
        self._acting[copy] = sorted(frame.acting, key=lambda agent: self._seat(copy, agent).number)
        for agent in self._acting[copy]:
            seat = self._seat(copy, agent)
            if agent not in frame.observations:
                raise BadInput("it must act, but was given no observation")
            observation = frame.observations[agent]
            cell = (copy, seat.column)
            seat.codecs.observation.write(observation, seat.arrays.observation, cell)
            seat.arrays.legal[cell] = seat.codecs.action.legal(observation, _info(frame, agent))
            seat.arrays.acting[cell] = self._unchecked[seat.role][cell] = True
        if self._wants.infos:
            for agent in frame.infos.keys() & self._seats.keys():
                self._step.infos[copy, self._seats[agent].number] = dict(_info(frame, agent))

    def _check_values(self) -> None:
        for role in self.spec.roles:
            arrays = self._step.roles[role.name]
            copies, columns = np.nonzero(self._unchecked[role.name])
            self._unchecked[role.name][:] = False
            # Seats of one role may still differ in their bounds.
            for column in np.unique(columns).tolist():
                agent = self._agents[role.seats[column]]
                own = copies[columns == column]
                found = self._seats[agent].codecs.observation.first_outside(
                    arrays.observation,
                    (own, np.full_like(own, column)),
                    self._plan.play.check_bounds,
                )
                if found:
                    row, complaint = found
                    self._busy_with = own[row], [agent]
                    raise BadInput(complaint)

    def _seat(self, copy: int, agent: Agent) -> _Seat:
        self._busy_with = copy, (agent,)
        if agent not in self._seats:
            raise BadInput(unknown("agent", str(agent), map(str, self._seats)))
        return self._seats[agent]

    def _blamed(self) -> AbstractContextManager[None]:
        def where() -> str:
            copy, agents = self._busy_with
            names = ", ".join(repr(str(agent)) for agent in agents[:4])
            if len(agents) > 4:
                names += ", ..."
            who = f"seats {names}" if len(agents) > 1 else f"seat {names}"
            when = f"step {self._step_counts[copy]}" if self._step_counts[copy] else "reset"
            return f"{who if agents else 'the game'}, at {when} with seed {self._seeds[copy]}"

        return blamed(where, self._plan.play.step_seconds)


def _info(frame: Frame, agent: Agent) -> Mapping[str, Any]:
    info = frame.infos.get(agent)
    return info if isinstance(info, Mapping) else {}


def _number(reward: Any) -> float:
    try:
        value = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        value = math.nan
    if not abs(value) < LARGEST_REWARD:
        raise BadInput(reward_complaint(reward))
    return value
