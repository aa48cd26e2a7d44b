"""Stand-ins for pufferlib 0.7, nmmo 2.1 and the trainers' wrappers. They tell a view's spaces."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor

from selfplay_league.nmmo.agent_zoo import wrappers
from selfplay_league.nmmo.agent_zoo.views import View
from selfplay_league.nmmo.neurips23 import layout, modules
from selfplay_league.nmmo.neurips23.layout import FlatSpace, Space


@dataclass(frozen=True)
class UnflattenContext:
    by_path: FlatSpace

    @property
    def flat_observation_space(self) -> FlatSpace:
        """By pufferlib's names, like `DActionTargets.DMove.DDirection.V`."""
        return {f"D{path.replace('.', '.D')}.V": space for path, space in self.by_path.items()}

    @property
    def obs_sz(self) -> list[int]:
        return [math.prod(space.shape) for space in self.by_path.values()]


class NmmoConfig(SimpleNamespace):
    def set(self, name: str, value: object) -> None:
        setattr(self, name, value)


class Env:
    def __init__(self, view: View, seats: int) -> None:
        self.config = _config(view, seats)
        self.possible_agents = list(range(1, seats + 1))


class PufferEnv:
    def __init__(self, view: View, seats: int) -> None:
        self.env = Env(view, seats)
        self.possible_agents = self.env.possible_agents
        spaces = {path: Space(shape) for path, shape in view.parts.items()}
        self.unflatten_context = UnflattenContext(spaces)
        self.flat_observation_space = self.unflatten_context.flat_observation_space
        self.structured_observation_space = layout.nest(spaces)
        self.single_observation_space = Space((sum(self.unflatten_context.obs_sz),))
        options = np.array(list(view.choices.values()))
        self.single_action_space = Space(options.shape, options, int)


def unpack_batched_obs(batched_obs: Tensor, unflatten_context: UnflattenContext) -> dict[str, Any]:
    return layout.unpack_batched_obs(batched_obs, unflatten_context.by_path, None)


def install(view: View, seats: int) -> None:
    config = {"Default": lambda: _config(view, seats)}
    modules.install_modules(
        {
            "pufferlib": {"__version__": "0.7.3"},
            "pufferlib.emulation": {
                "PettingZooPufferEnv": lambda *_, **__: PufferEnv(view, seats),
                "unpack_batched_obs": unpack_batched_obs,
            },
            "nmmo": {"__version__": "2.1.2", "Env": lambda *_, **__: Env(view, seats)},
            "nmmo.config": config,
            "nmmo.core.config": config,
            "reinforcement_learning.stat_wrapper": {"BaseStatWrapper": wrappers.StatWrapper},
            "reinforcement_learning.team_wrapper": {"TeamWrapper": wrappers.TeamWrapper},
        }
    )


def _config(view: View, seats: int) -> NmmoConfig:
    sizes = modules.config_sizes(view.shapes, seats) | {"TASK_EMBED_DIM": view.task_width}
    # Both code bases fix the immunity at 20, and yaofeng's wrapper reads it.
    return NmmoConfig(**sizes, enabled_systems=list(view.systems), COMBAT_SPAWN_IMMUNITY=20)
