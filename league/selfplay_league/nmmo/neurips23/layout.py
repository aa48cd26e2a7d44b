"""The flat observation: masks and leaves side by side, with keys sorted at every level."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.nmmo.columns import MASKS
from selfplay_league.policies.confined.child.requests import Request, Role
from selfplay_league.policies.confined.child.source import Unfit

LEAVES = ("AgentId", "CurrentTick", "Entity", "Inventory", "Market", "Task", "Tile")


@dataclass(frozen=True)
class Space:
    """As much of a gym space as a network's constructor looks at."""

    shape: tuple[int, ...]
    nvec: NDArray[np.int64] | None = None
    dtype: type = np.float32


FlatSpace = dict[str, Space]  # by path, like `ActionTargets.Move.Direction`


def flat_space(role: Role) -> FlatSpace:
    if missing := [leaf for leaf in LEAVES if leaf not in role.shapes]:
        raise Unfit(f"it needs the 2023 observation, and this game has no {', '.join(missing)}")
    masks = zip(role.labels, role.choices, strict=True)
    return {
        **{f"{MASKS}.{label}": Space((options,)) for label, options in masks},
        **{leaf: Space(role.shapes[leaf]) for leaf in LEAVES},
    }


def flatten(request: Request) -> torch.Tensor:
    return side_by_side([request.legal, *(request.observation[leaf] for leaf in LEAVES)])


def side_by_side(parts: Iterable[NDArray[Any]]) -> torch.Tensor:
    rows = [part.reshape(len(part), -1) for part in parts]
    return torch.from_numpy(np.concatenate(rows, axis=1, dtype=np.float32))


def nest(by_path: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for path, value in by_path.items():
        *branches, leaf = path.split(".")
        place = nested
        for branch in branches:
            place = place.setdefault(branch, {})
        place[leaf] = value
    return nested


def unpack_batched_obs(
    batched_obs: torch.Tensor, flat_observation_space: FlatSpace, flat_observation_structure: Any
) -> dict[str, Any]:
    """Views of the batch, since policies write to them. A scalar comes back as `[rows, 1]`."""
    parts = {}
    start = 0
    for path, space in flat_observation_space.items():
        size = math.prod(space.shape)
        parts[path] = batched_obs[:, start : start + size].reshape(-1, *(space.shape or (1,)))
        start += size
    return nest(parts)
