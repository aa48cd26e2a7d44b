"""Describing an environment, and making arenas of it."""

from collections.abc import Callable, Mapping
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
from selfplay_league.games.arena import Arena
from selfplay_league.games.environments.actions import ActionCodec
from selfplay_league.games.environments.arena import Blueprint, EnvironmentArena
from selfplay_league.games.environments.driver import Driver, close_env
from selfplay_league.games.environments.observations import ObservationCodec
from selfplay_league.games.processes import spread_arena


class EnvironmentAdapter(Adapter):
    def __init__(self, make: Callable[[], Driver], version: str, play: PlaySettings) -> None:
        with blamed("making the game", play.step_seconds):
            driver = make()
            close_env(driver.env)
        self.version = version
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
