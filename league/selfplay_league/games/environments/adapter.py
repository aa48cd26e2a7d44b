"""Describing an environment, and making arenas of it."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import unknown
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Actions, GameSpec, Spaces
from selfplay_league.core.turns import Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.arena import Blueprint, EnvironmentArena
from selfplay_league.games.environments.driver import Driver, close_env
from selfplay_league.games.environments.observations import MASK, ObservationCodec
from selfplay_league.games.environments.translator import MASK_IN_INFO, SpaceTranslator, Wrapped
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator


class EnvironmentAdapter(Adapter):
    def __init__(self, make: Callable[[], Driver], version: str, play: PlaySettings) -> None:
        with blamed("making the game", play.step_seconds):
            driver = make()
            close_env(driver.env)
        self.version = version
        self._wrap = driver.wrap if isinstance(driver, Wrapped) else None
        seats = {}
        codecs = []
        for agent, (observation_space, action_space) in driver.spaces.items():
            with blamed(f"seat {str(agent)!r}"):
                observation_codec = ObservationCodec(observation_space)
                action_codec = ActionCodec(action_space)
            codecs.append((observation_codec, action_codec))
            seats[str(agent)] = Spaces(
                leaves=observation_codec.leaves,
                encoding=tuple(observation_codec.leaves),
                actions=action_codec.actions,
            )
        self.seats: Mapping[str, Spaces] = seats
        self._blueprint = Blueprint(make, list(driver.spaces), codecs, play)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        make = partial(EnvironmentArena, self._blueprint, spec, wants)
        return spread_arena(make, spec, copies, self._blueprint.play)

    def bot(self, name: str, arena: Arena) -> Policy:
        raise BadInput(unknown("bot", name, self.bots))

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._blueprint.codecs[seat][0].nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._blueprint.codecs[seat][1].row(action)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        codec = self._blueprint.codecs[seat][1]
        mask_source = MASK_IN_INFO if codec.actions in self._masked_in_infos else None
        translator = SpaceTranslator(spaces, codec, mask_source)
        return self._wrap(translator) if self._wrap else translator

    @cached_property
    def _masked_in_infos(self) -> list[Actions]:
        """The actions of those seats whose first info has a mask."""
        with blamed("the game, at reset", self._blueprint.play.step_seconds):
            driver = self._blueprint.make()
            infos = driver.reset(0).infos
            close_env(driver.env)
        return [
            codec.actions
            for agent, (_, codec) in zip(
                self._blueprint.agents, self._blueprint.codecs, strict=True
            )
            if isinstance(info := infos.get(agent), Mapping) and info.get(MASK) is not None
        ]
