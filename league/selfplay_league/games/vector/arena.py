"""As many batches as hold an arena's copies, behind the Arena protocol."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.spec import GameSpec
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import RoleActions, Step
from selfplay_league.games.pictures import Picture
from selfplay_league.games.vector.batch import VectorBatch, VectorPlan


class VectorArena:
    """Where lanes cannot be seeded one by one, only training puts several matches in a batch."""

    def __init__(self, plan: VectorPlan, spec: GameSpec, wants: Wants, step: Step) -> None:
        """It writes into `step`, whose arrays may be part of a larger arena's."""
        self.spec = spec
        self.copies = len(step.over)
        self._step = step
        shared = not wants.fresh and (plan.seeds_lanes or wants.mode == "training")
        self._width = (plan.most_lanes or self.copies) if shared else 1
        self._slices = [
            slice(start, start + self._width) for start in range(0, self.copies, self._width)
        ]
        self._batches = [VectorBatch(plan, wants, step, copies) for copies in self._slices]

    def reset(self, copies: Sequence[int], seeds: Sequence[int]) -> Step:
        batches, lanes = np.divmod(copies, self._width)
        lane_seeds = np.array(seeds, np.uint64)
        for batch in np.unique(batches).tolist():
            own = batches == batch
            self._batches[batch].reset(lanes[own], lane_seeds[own])
        return self._step

    def step(self, actions: RoleActions) -> Step:
        name = self.spec.role().name
        self._step.clear_results()
        for batch, copies in zip(self._batches, self._slices, strict=True):
            batch.step(actions[name][copies, 0])
        return self._step

    def stop(self, copies: NDArray[np.intp]) -> None:
        self._step.stop(copies)
        for batch in self._batches:
            batch.resume()

    def close(self) -> None:
        for batch in self._batches:
            batch.close()

    def picture(self) -> Picture:
        return self._batches[0].picture()

    def game_object(self) -> object:
        return self._batches[0].game_object()
