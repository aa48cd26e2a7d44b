"""A network that has been told from its file, and has yet to be fitted to a role."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from torch import Tensor

from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.networks.network import Network


class Recognised(NamedTuple):
    name: str
    shapes: dict[str, tuple[int, ...]]
    build: Callable[[Target], Network]
    manifest: Manifest | None = None
    constants: Mapping[str, Sequence[float]] = {}
    """What our copy of its code builds in, by the attribute that holds it in a whole module."""


def shapes_of(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}
