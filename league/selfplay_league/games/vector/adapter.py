"""Describing a vector environment, and making arenas of it."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Spaces
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena, Step
from selfplay_league.games.environments.codecs import CodecAdapter, Codecs
from selfplay_league.games.environments.driver import ONLY_SEAT
from selfplay_league.games.environments.translator import MASK_IN_INFO, SpaceTranslator
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator
from selfplay_league.games.vector.arena import VectorArena
from selfplay_league.games.vector.batch import VectorPlan
from selfplay_league.games.vector.driver import VectorDriver


class VectorAdapter(CodecAdapter):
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
        codecs = Codecs(sample.single_observation_space, sample.single_action_space)
        super().__init__({ONLY_SEAT: codecs}, version)
        self.spreads = not driver.has_processes  # ours may not start processes of their own
        self._plan = VectorPlan(
            make=lambda lanes: VectorDriver(make(lanes)),
            most_lanes=None if any_width else driver.lanes,
            seeds_lanes=driver.seeds_lanes,
            codecs=codecs,
            play=play,
        )
        self.notes = _notes(self._plan)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        make = partial(VectorArena, self._plan, spec, wants)
        if not self.spreads:
            return make(Step.empty(spec, copies))
        return spread_arena(make, spec, copies, self._plan.play)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        with blamed("the game, at reset", self._plan.play.step_seconds):
            driver = self._plan.make(2)
            with closing(driver.env):
                driver.reset_all(0)
        mask_source = MASK_IN_INFO if driver.has_masks() else None
        return SpaceTranslator(spaces, self._plan.codecs.action, mask_source)


def _notes(plan: VectorPlan) -> tuple[str, ...]:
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
