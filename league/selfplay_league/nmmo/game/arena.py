"""Copies of Neural MMO behind the Arena protocol. Nothing is flattened, or done for the dead."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import TRY, RoleActions, Step
from selfplay_league.games.pictures import Picture
from selfplay_league.nmmo import briefing
from selfplay_league.nmmo.game.bonuses import Bonuses
from selfplay_league.nmmo.game.briefer import write_briefing
from selfplay_league.nmmo.game.camera import picture_of
from selfplay_league.nmmo.game.dealer import Deal, Dealer
from selfplay_league.nmmo.game.replay import ReplayWriter
from selfplay_league.nmmo.game.rules import Rules
from selfplay_league.nmmo.game.spaces import Codec
from selfplay_league.nmmo.game.world import World


@dataclass
class _RunningMatch:
    seed: int
    deal: Deal
    bonuses: Bonuses | None
    replay: ReplayWriter | None


class NmmoArena:
    def __init__(
        self,
        rules: Rules,
        codec: Codec,
        dealer: Dealer | None,
        play: PlaySettings,
        spec: GameSpec,
        wants: Wants,
        step: Step,
    ) -> None:
        """It writes into `step`, whose arrays may be part of a larger arena's."""
        self.spec = spec
        self.copies = len(step.over)
        self._rules = rules
        self._codec = codec
        self._dealer = dealer
        self._play = play
        self._wants = wants
        self._step = step
        [(self._role, self._arrays)] = step.roles.items()
        self._move = codec.spaces.actions.labels.index("Move.Direction")
        self.worlds: dict[int, World] = {}
        self._matches: dict[int, _RunningMatch] = {}

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        seats = self.spec.seats
        wants = self._wants
        for copy, seed in zip(copies, seeds, strict=True):
            with self._blamed(f"at reset with seed {seed}"):
                if wants.fresh and copy in self.worlds:
                    self.worlds.pop(copy).close()
                if copy not in self.worlds:
                    self.worlds[copy] = World(self._rules, wants.mode)
                world = self.worlds[copy]
                deal = self._dealer.deal(seats, seed) if self._dealer else Deal()
                shown = world.reset(seed, deal.specs)
            bonuses = None
            if wants.mode == "training":
                bonuses = Bonuses(self._rules.own, world.env.realm, seats)
            replay = ReplayWriter(world.env.realm, wants.replay) if wants.replay else None
            self._matches[copy] = _RunningMatch(seed, deal, bonuses, replay)
            self._step.returns[copy] = 0
            self._step.infos.update({(copy, seat): {} for seat in range(seats)})
            self._show(copy, shown, world.living)
            self._arrays.acting[copy, world.living] = True
        return self._step

    def step(self, actions: RoleActions) -> Step:
        arrays = self._arrays
        acting = arrays.acting.copy()
        arrays.acting[:] = False
        self._step.clear_results()
        for copy in np.flatnonzero(acting.any(axis=1)).tolist():
            tick = self.worlds[copy].env.realm.tick + 1
            with self._blamed(f"at tick {tick} with seed {self._matches[copy].seed}"):
                self._advance(copy, np.flatnonzero(acting[copy]), actions[self._role][copy])
        return self._step

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)

    def close(self) -> None:
        while self.worlds:
            self.worlds.popitem()[1].close()
        self._matches.clear()

    def picture(self) -> Picture:
        return picture_of(self.worlds[0].env.realm)

    def _advance(self, copy: int, seats: NDArray[np.intp], rows: NDArray[np.float32]) -> None:
        world = self.worlds[copy]
        match = self._matches[copy]
        arrays = self._arrays
        chosen = dict(zip((seats + 1).tolist(), self._codec.actions(rows[seats]), strict=True))
        shown, rewards, terminated, _, _ = world.env.step(chosen)
        world.lifespans[seats] += 1
        for id, reward in rewards.items():
            if not math.isfinite(reward):
                raise BadInput(f"{world.env.agent_task_map[id][0].spec_name} pays {reward}")
            arrays.reward[copy, id - 1] = reward
            self._step.returns[copy, id - 1] += reward
        if match.bonuses:
            arrays.reward[copy] += match.bonuses.after_step(world.env.realm, rows[:, self._move])
        if match.replay:
            match.replay.add_tick()
        arrays.terminated[copy, [id - 1 for id, ended in terminated.items() if ended]] = True
        living = world.living
        self._show(copy, shown, living)

        few = self._wants.mode == "training" and len(living) <= self._rules.own.early_stop
        if not (world.over or few or world.env.realm.tick == self._play.max_steps):
            arrays.acting[copy, living] = True
            return
        # Nothing follows a minigame's win. Otherwise the living could have gone on.
        won = self._rules.preset.minigame and world.env.game.winners
        ended = arrays.terminated if won else arrays.truncated
        ended[copy, [seat for seat in living if not arrays.terminated[copy, seat]]] = True
        self._finish(copy)

    def _show(self, copy: int, shown: Mapping[int, Any], seats: Collection[int]) -> None:
        leaves = {name: leaf[copy] for name, leaf in self._arrays.observation.items()}
        self._codec.write(
            {seat: shown[seat + 1] for seat in seats}, leaves, self._arrays.legal[copy]
        )
        if leaves.keys() >= set(briefing.LEAVES):
            write_briefing(self.worlds[copy].env, leaves)

    def _finish(self, copy: int) -> None:
        world = self.worlds[copy]
        match = self._matches[copy]
        self._step.over[copy] = True
        # nmmo notes a task's completion as a win one tick later, and so never in the last.
        winners = world.env.game.winners or world.env.game._who_completed_task() or ()
        for seat, tried in enumerate(world.tries(match.deal.tasks)):
            if self._dealer:
                score = 100 * tried.progress * float(match.deal.counts[seat])
            else:
                score = float(seat + 1 in winners)
            self._step.infos[copy, seat] = {
                "score": score,
                "progress": tried.progress,
                "lifespan": tried.lifespan,
                TRY: tried,
            }
        if match.replay:
            match.replay.finish()

    def _blamed(self, when: str) -> AbstractContextManager[None]:
        return blamed(f"the game, {when}", self._play.step_seconds)
