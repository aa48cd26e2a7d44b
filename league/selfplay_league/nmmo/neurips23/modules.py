"""Stand-ins for `pufferlib` and `nmmo`. They tell the league's own spaces, and build no game."""

import math
import sys
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from selfplay_league.nmmo.columns import ENTITY, ITEM, TILE
from selfplay_league.nmmo.neurips23 import layout, models
from selfplay_league.policies.confined.child.requests import Role

_ROWS_OF = {
    "PLAYER_N_OBS": "Entity",
    "MAP_N_OBS": "Tile",
    "ITEM_INVENTORY_CAPACITY": "Inventory",
    "INVENTORY_N_OBS": "Inventory",
    "MARKET_N_OBS": "Market",
    "TASK_EMBED_DIM": "Task",
}


class Env:
    def __init__(self, config: Any = None, seed: int | None = None) -> None:
        self.config = config


class PufferEnv:
    def __init__(self, role: Role, env: Env | None) -> None:
        self.env = env
        self.flat_observation_space = layout.flat_space(role)
        self.flat_observation_structure = list(self.flat_observation_space)
        self.structured_observation_space = layout.nest(self.flat_observation_space)
        width = sum(math.prod(space.shape) for space in self.flat_observation_space.values())
        self.single_observation_space = layout.Space((width,))
        self.single_action_space = layout.Space((len(role.choices),), np.array(role.choices), int)

    def unpack_batched_obs(self, batched_obs: Any) -> dict[str, Any]:
        return layout.unpack_batched_obs(batched_obs, self.flat_observation_space, None)


def install(role: Role) -> None:
    layout.flat_space(role)  # which says so if the game does not fit
    config = {"Default": type("Default", (), config_sizes(role.shapes, len(role.seats)))}
    install_modules(
        {
            "pufferlib": {"__version__": "0.4.5"},
            "pufferlib.emulation": {
                "PettingZooPufferEnv": lambda env=None, *_, **__: PufferEnv(role, env),
                "unpack_batched_obs": layout.unpack_batched_obs,
            },
            "nmmo": {"__version__": "2.0.3", "Env": Env},
            "nmmo.config": config,
            "nmmo.core.config": config,
        }
    )


def install_modules(of_version: Mapping[str, Mapping[str, object]]) -> None:
    """These members of modules, and those that every version shares.

    Whatever else the real packages have, installed or not, then fails to import.
    """
    shared: dict[str, Mapping[str, object]] = {
        "pufferlib.models": {
            "Policy": models.PufferPolicy,
            "RecurrentWrapper": models.RecurrentWrapper,
        },
        "pufferlib.pytorch": {"layer_init": models.layer_init},
        "pufferlib.frameworks.cleanrl": {
            "Policy": models.Sampler,
            "RecurrentPolicy": models.RecurrentSampler,
            "sample_logits": models.sample_logits,
        },
        "nmmo.core.tile": {"TileState": _table(TILE)},
        "nmmo.entity.entity": {"EntityState": _table(ENTITY)},
        "nmmo.systems.item": {"ItemState": _table(ITEM)},
    }
    for name, members in {**shared, **of_version}.items():
        vars(_module(name)).update(members)


def config_sizes(shapes: Mapping[str, tuple[int, ...]], seats: int) -> dict[str, int]:
    side = math.isqrt(shapes["Tile"][0])
    sizes = {
        "PLAYER_N": seats,
        "PLAYER_VISION_RADIUS": side // 2,
        "PLAYER_VISION_DIAMETER": side,
    }
    return sizes | {name: shapes[leaf][0] for name, leaf in _ROWS_OF.items() if leaf in shapes}


def _table(columns: Mapping[str, int]) -> SimpleNamespace:
    state = SimpleNamespace(attr_name_to_col=dict(columns), num_attributes=len(columns))
    return SimpleNamespace(State=state)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__path__ = []
        package, _, last = name.rpartition(".")
        if package:
            setattr(_module(package), last, module)
    return sys.modules[name]
