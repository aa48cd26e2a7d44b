"""One vector environment, whose first lanes are some of an arena's copies."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.turns import ActionRules, idle_actions
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Step
from selfplay_league.games.checks import LARGEST_REWARD, reward_complaint
from selfplay_league.games.environments.camera import Camera
from selfplay_league.games.environments.codecs import Codecs
from selfplay_league.games.environments.driver import ONLY_SEAT, SEEDS, Frame, close_env
from selfplay_league.games.pictures import Picture
from selfplay_league.games.vector.driver import VectorDriver, VectorStep


@dataclass(frozen=True)
class VectorPlan:
    make: Callable[[int], VectorDriver]  # with at least so many lanes
    most_lanes: int | None  # None if it makes any number
    seeds_lanes: bool
    codecs: Codecs
    play: PlaySettings


class VectorBatch:
    """A match that is given a lane waits there, with nobody acting, until the lane is fresh.

    It never waits while no other match of the batch is being played: the whole batch is then
    reset, with its seed. So the only match of a batch is decided by its seed in any environment.
    """

    _driver: VectorDriver
    _camera: Camera

    def __init__(self, plan: VectorPlan, wants: Wants, step: Step, copies: slice) -> None:
        [role] = step.roles.values()
        self._plan = plan
        self._wants = wants
        self._first_copy: int = copies.start
        self._seats = role.part(copies)
        self._over = step.over[copies]
        self._returns = step.returns[copies]
        self._infos = step.infos
        self._open = False
        self._lane = 0  # for the message, if it fails
        self._moves: dict[Any, Any] = {}

    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> None:
        if self._wants.fresh:
            self.close()
        if not self._open:
            with blamed("making the game", self._plan.play.step_seconds):
                self._make()
        self._waiting[lanes] = True
        self._seeds[lanes] = seeds % SEEDS
        self._step_counts[lanes] = 0
        self._returns[lanes] = 0
        self._lane = lanes.item(0)
        with self._blamed():
            self._begin_waiting()

    def step(self, actions: NDArray[np.float32]) -> None:
        """`actions` is `[its copies, action width]`."""
        playing = self._playing()
        self._seats.acting[:] = False
        if not len(playing):
            return
        driver = self._driver
        codec = self._plan.codecs.action
        self._lane = playing.item(0)
        self._step_counts[playing] += 1
        with self._blamed():
            self._restart_spent()
            rows = idle_actions(codec.actions, ActionRules(), self._legal)
            rows[playing] = actions[playing]
            outcome = driver.step(codec.nested_batch(rows))
            if self._wants.replay:
                self._moves = {ONLY_SEAT: codec.nested(rows[0])}
            self._read_masks(~driver.spent)
            self._record(playing, outcome)
            self._begin_waiting()

    def resume(self) -> None:
        """After matches were stopped, which others may have been waiting for."""
        if self._open:
            with self._blamed():
                self._begin_waiting()

    def close(self) -> None:
        if self._open:
            self._open = False
            with blamed("closing the game", self._plan.play.step_seconds):
                close_env(self._driver.env)

    def picture(self) -> Picture:
        frame = Frame((), {ONLY_SEAT: self._driver.observation(0)}, {})
        self._camera.follow(self._moves, frame)
        return self._camera.picture()

    def game_object(self) -> object:
        return self._driver.game_object()

    def _make(self) -> None:
        self._driver = self._plan.make(len(self._over))
        self._open = True
        lanes = self._driver.lanes
        if lanes < len(self._over):
            raise BadInput(f"it should have {len(self._over)} lanes, but its num_envs is {lanes}")
        self._waiting = np.zeros(lanes, np.bool_)
        self._seeds = np.zeros(lanes, np.int64)
        self._step_counts = np.zeros(lanes, np.int64)
        # For every lane, since those without a match must be given legal actions too.
        self._legal = np.ones((lanes, self._seats.legal.shape[2]), np.bool_)
        if self._wants.replay:
            self._camera = Camera(self._driver.first_lane(), self._plan.play.step_seconds)

    def _playing(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._seats.acting[:, 0])

    def _begin_waiting(self) -> None:
        driver = self._driver
        waiting = self._waiting
        if not waiting.any():
            return
        if driver.seeds_lanes:
            driver.reset_lanes(waiting, self._seeds)
            self._read_masks(driver.fresh)
        elif not len(self._playing()):
            driver.reset_all(self._seeds[waiting].item(0))
            self._read_masks(driver.fresh)
        elif not (waiting & driver.fresh).any():
            self._restart_spent()
        beginning = np.flatnonzero(waiting & driver.fresh)
        waiting[beginning] = False
        self._show(beginning)
        self._seats.acting[beginning] = True

    def _restart_spent(self) -> None:
        spent = self._driver.spent
        self._driver.restart_spent()
        self._read_masks(spent & self._driver.fresh)

    def _read_masks(self, lanes: NDArray[np.bool_]) -> None:
        driver = self._driver
        if not driver.has_masks():
            return
        masks = driver.flat_masks()
        if masks is not None and masks.shape == self._legal.shape and masks.size:
            chosen = np.flatnonzero(lanes)
            if wrong := self._plan.codecs.action.first_wrong_mask(masks[chosen]):
                row, complaint = wrong
                self._lane = chosen.item(row)
                raise BadInput(complaint)
            self._legal[chosen] = masks[chosen] == 1
            return
        blamed_lane = self._lane
        for lane in np.flatnonzero(lanes).tolist():
            self._lane = lane
            legal = self._plan.codecs.action.legal(driver.observation(lane), driver.info(lane))
            self._legal[lane] = legal
        self._lane = blamed_lane

    def _record(self, playing: NDArray[np.intp], outcome: VectorStep) -> None:
        rewards = outcome.rewards[playing]
        wrong = ~(np.abs(rewards) < LARGEST_REWARD)
        if wrong.any():
            self._lane = playing[wrong].item(0)
            raise BadInput(reward_complaint(rewards[wrong][0]))
        terminated = outcome.terminated[playing]
        ended = terminated | outcome.truncated[playing]
        # The limit is kept here and not left to the referee, whose stop does not reach other
        # processes in time for the matches that wait.
        late = self._step_counts[playing] == self._plan.play.max_steps
        over = ended | late

        seats = self._seats
        seats.reward[playing, 0] = rewards
        seats.terminated[playing, 0] = terminated
        seats.truncated[playing, 0] = over & ~terminated
        seats.acting[playing, 0] = ~over
        self._returns[playing, 0] += rewards
        self._over[playing] = over
        self._show(playing[~ended])
        self._show_ends(playing[ended if self._wants.infos else ended & ~terminated])

    def _show(self, lanes: NDArray[np.intp]) -> None:
        if not len(lanes):
            return
        driver = self._driver
        codec = self._plan.codecs.observation
        codec.write_batch(driver.observations, driver.lanes, self._seats.observation, lanes)
        self._check_values(lanes)
        self._seats.legal[lanes, 0] = self._legal[lanes]
        if self._wants.infos:
            for lane in lanes.tolist():
                self._infos[self._first_copy + lane, 0] = driver.info(lane)

    def _show_ends(self, lanes: NDArray[np.intp]) -> None:
        driver = self._driver
        write = self._plan.codecs.observation.write
        for lane in lanes.tolist():
            self._lane = lane
            if self._wants.infos:
                self._infos[self._first_copy + lane, 0] = driver.final_info(lane)
            if self._seats.truncated[lane, 0]:
                write(driver.final_observation(lane), self._seats.observation, (lane, 0))
            else:
                # Only reward shaping looks at this one, and many games leave junk in it.
                with suppress(BadInput):
                    write(driver.final_observation(lane), self._seats.observation, (lane, 0))
        self._check_values(lanes[self._seats.truncated[lanes, 0]])

    def _check_values(self, lanes: NDArray[np.intp]) -> None:
        if not len(lanes):
            return
        found = self._plan.codecs.observation.first_outside(
            self._seats.observation, (lanes, np.zeros_like(lanes)), self._plan.play.check_bounds
        )
        if found:
            row, complaint = found
            self._lane = lanes.item(row)
            raise BadInput(complaint)

    def _blamed(self) -> AbstractContextManager[None]:
        def where() -> str:
            count = self._step_counts[self._lane]
            when = f"step {count}" if count else "reset"
            seeded = self._driver.seeds_lanes or len(self._over) == 1
            seed = f" with seed {self._seeds[self._lane]}" if seeded else ""
            return f"lane {self._lane} of the batch, at {when}{seed}"

        return blamed(where, self._plan.play.step_seconds)
