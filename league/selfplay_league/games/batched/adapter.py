"""Describing a batched environment, and making arenas of it."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Spaces
from selfplay_league.core.turns import Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena, Step
from selfplay_league.games.batched.arena import BatchedArena
from selfplay_league.games.batched.batch import SEAT_NAME, BatchPlan
from selfplay_league.games.batched.vector import VectorDriver
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.observations import ObservationCodec
from selfplay_league.games.environments.translator import MASK_IN_INFO, SpaceTranslator
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator


class BatchedAdapter(Adapter):
    def __init__(
        self,
        sample: Any,
        make: Callable[[int], Any],
        any_width: bool,
        version: str,
        play: PlaySettings,
    ) -> None:
        """With `any_width`, `make` gives as many lanes as it is asked for, and else `sample`'s."""
        driver = VectorDriver(sample)
        observation_codec = ObservationCodec(sample.single_observation_space)
        action_codec = ActionCodec(sample.single_action_space)
        self.version = version
        self.spreads = not driver.has_processes  # ours may not start processes of their own
        self.seats: Mapping[str, Spaces] = {
            SEAT_NAME: Spaces(
                leaves=observation_codec.leaves,
                encoding=tuple(observation_codec.leaves),
                actions=action_codec.actions,
            )
        }
        self._plan = BatchPlan(
            make=lambda lanes: VectorDriver(make(lanes)),
            most_lanes=None if any_width else driver.lanes,
            seeds_lanes=driver.seeds_lanes,
            observation_codec=observation_codec,
            action_codec=action_codec,
            play=play,
        )
        self.notes = _notes(self._plan)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        make = partial(BatchedArena, self._plan, spec, wants)
        if not self.spreads:
            return make(Step.empty(spec, copies))
        return spread_arena(make, spec, copies, self._plan.play)

    def bot(self, name: str, arena: Arena) -> Policy:
        raise BadInput(unknown("bot", name, self.bots))

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._plan.observation_codec.nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._plan.action_codec.row(action)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        with blamed("the game, at reset", self._plan.play.step_seconds):
            driver = self._plan.make(2)
            with closing(driver.env):
                driver.reset_all(0)
        mask_source = MASK_IN_INFO if driver.has_masks() else None
        return SpaceTranslator(spaces, self._plan.action_codec, mask_source)


def _notes(plan: BatchPlan) -> tuple[str, ...]:
    notes = []
    if not plan.seeds_lanes:
        notes.append(
            "its lanes cannot be seeded one by one, so a training match depends on its batch, "
            "and each rated match is played in the first lane of a batch of its own"
        )
    if plan.most_lanes:
        notes.append(
            f"it steps in batches of {plan.most_lanes}; let the plugin's function take `num_envs`, "
            "and each job asks for the number that it needs"
        )
    return tuple(notes)
