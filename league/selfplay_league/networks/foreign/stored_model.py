"""A network whose weights are the bytes of an ONNX model."""

from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from selfplay_league.core.architecture import Architecture
from selfplay_league.networks.network import Network

if TYPE_CHECKING:
    from selfplay_league.networks.foreign.runtime import Session


class StoredModel(Network):
    graph: Tensor

    def __init__(self, architecture: Architecture, size: int) -> None:
        super().__init__(architecture)
        self.register_buffer("graph", torch.zeros(size, dtype=torch.uint8))

    @cached_property
    def _session(self) -> "Session":
        from selfplay_league.networks.foreign.runtime import Session  # slow to import

        return Session(self.graph.cpu().numpy().tobytes())
