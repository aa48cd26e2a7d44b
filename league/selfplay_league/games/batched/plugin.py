"""Describing a plugin's `BatchedGame`, and making arenas of it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.batched_game import BatchedGame
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Spaces
from selfplay_league.core.turns import Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena, Step
from selfplay_league.games.batched.fresh_lanes import FreshLanes
from selfplay_league.games.batched.lanes import LaneArena, Lanes
from selfplay_league.games.batched.plugin_lanes import LanePlan, PluginLanes
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.observations import ObservationCodec
from selfplay_league.games.environments.translator import SpaceTranslator
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator


class BatchedGameAdapter(Adapter):
    def __init__(
        self,
        sample: BatchedGame,
        make: Callable[[int], BatchedGame],
        version: str,
        play: PlaySettings,
    ) -> None:
        for name in ("seats", "observation_space", "action_space"):
            if not hasattr(sample, name):
                raise BadInput(f"a BatchedGame needs the attribute `{name}`")
        self._plan = LanePlan(
            make=make,
            seats=_seat_names(sample.seats),
            observation_codec=ObservationCodec(sample.observation_space),
            action_codec=ActionCodec(sample.action_space),
            play=play,
        )
        leaves = self._plan.observation_codec.leaves
        actions = self._plan.action_codec.actions
        spaces = Spaces(leaves=leaves, encoding=tuple(leaves), actions=actions)
        self.version = version
        self.seats: Mapping[str, Spaces] = dict.fromkeys(self._plan.seats, spaces)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        def make(step: Step) -> Arena:
            lanes: Lanes
            if wants.fresh:
                lanes = FreshLanes(partial(PluginLanes, self._plan, 1))
            else:
                lanes = PluginLanes(self._plan, len(step.over))
            return LaneArena(lanes, spec, wants.infos, step)

        return spread_arena(make, spec, copies, self._plan.play)

    def bot(self, name: str, arena: Arena) -> Policy:
        raise BadInput(unknown("bot", name, self.bots))

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._plan.observation_codec.nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._plan.action_codec.row(action)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        return SpaceTranslator(spaces, self._plan.action_codec)


def _seat_names(seats: object) -> tuple[str, ...]:
    names = tuple(seats) if isinstance(seats, list | tuple) else ()
    if (
        not names
        or not all(isinstance(name, str) for name in names)
        or len(set(names)) < len(names)
    ):
        raise BadInput(f"`seats` should be a list of different names, but is {seats!r:.60}")
    return names
