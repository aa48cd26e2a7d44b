"""An ONNX model as a network. It computes on the CPU, wherever its inputs are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Graph
from selfplay_league.networks.foreign import outputs
from selfplay_league.networks.foreign.feeds import Feeder
from selfplay_league.networks.foreign.stored_model import StoredModel
from selfplay_league.networks.network import HostInputs, NetworkOutput


class GraphNetwork(StoredModel):
    def __init__(self, architecture: Architecture, graph: Graph) -> None:
        super().__init__(architecture, graph.size)
        self._graph = graph
        self._feeders = [
            [Feeder(feed, architecture.inputs[feed.leaf]) for feed in port.feeds]
            for port in graph.ports
        ]
        self.feeders = nn.ModuleList(feeder for each in self._feeders for feeder in each)

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        graph = self._graph
        actions = self.architecture.actions
        found = self._session.rows(graph, self.arrays(observation, legal), [graph.output])[0]
        if found is None or found.shape[1] != outputs.width_of(graph.meaning, actions):
            raise BadInput(f"the ONNX output {graph.output!r} does not fit the game's {actions}")
        return self.output_of(self.tensor(found).float(), legal, memory)

    def output_of(self, scores: Tensor, legal: Tensor, memory: Tensor) -> NetworkOutput:
        """From the graph's own output, `[rows, width]`."""
        graph = self._graph
        distribution = outputs.distribution(
            self.architecture.actions, graph.meaning, graph.unit_actions, scores, None, legal
        )
        return NetworkOutput(distribution, scores.new_zeros(len(scores)), memory)

    def port_values(self, observation: Mapping[str, Tensor], legal: Tensor) -> list[Tensor]:
        """What each port is given, a row for each decision."""
        rows = legal.shape[0]
        values = []
        for port, feeders in zip(self._graph.ports, self._feeders, strict=True):
            parts = [each(observation[each.feed.leaf]).flatten(1) for each in feeders]
            otherwise = legal.new_zeros(rows, 1) if port.idle else legal
            values.append(torch.cat(parts or [otherwise], dim=1).reshape(rows, *port.shape))
        return values

    def arrays(self, observation: Mapping[str, Tensor], legal: Tensor) -> list[NDArray[Any]]:
        """The same on the host, each in its port's dtype."""
        pairs = zip(self._graph.ports, self.port_values(observation, legal), strict=True)
        with np.errstate(all="ignore"):
            return [values.cpu().numpy().astype(port.dtype) for port, values in pairs]
