"""One of our own ONNX exports as a network. The model masks, normalises and remembers by itself."""

from collections.abc import Mapping

import torch
from torch import Tensor

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Exported
from selfplay_league.networks.foreign import outputs
from selfplay_league.networks.foreign.stored_model import StoredModel
from selfplay_league.networks.network import HostInputs, NetworkOutput

# An export's inputs, beside those that are named for the observation's leaves.
LEGAL = "legal"
MEMORY = "memory"
# Its outputs.
ACTION = "action"
PROBABILITIES = "probabilities"
MEAN = "mean"
STD = "std"
VALUE = "value"
NEXT_MEMORY = "next_memory"


def output_shapes(architecture: Architecture, memory_size: int) -> dict[str, tuple[int, ...]]:
    """Those of one row, for each output that an export of such a network has."""
    actions = architecture.actions
    shapes: dict[str, tuple[int, ...]] = {ACTION: () if actions.is_one_choice else (actions.width,)}
    if actions.choices:
        shapes[PROBABILITIES] = (sum(actions.choices),)
    if actions.ranges:
        shapes[MEAN] = shapes[STD] = (len(actions.ranges),)
    if architecture.has_critic:
        shapes[VALUE] = ()
    if memory_size:
        shapes[NEXT_MEMORY] = (memory_size,)
    return shapes


class ExportedNetwork(StoredModel):
    def __init__(self, architecture: Architecture, exported: Exported) -> None:
        super().__init__(architecture, exported.size)
        self.memory_size = exported.memory_size
        self._shapes = output_shapes(architecture, self.memory_size)
        del self._shapes[ACTION]  # which follows from the others

    def forward(
        self,
        observation: Mapping[str, Tensor],
        legal: Tensor,
        memory: Tensor,
        present: Tensor | None = None,
        host: HostInputs | None = None,
    ) -> NetworkOutput:
        found = self._run(observation, legal, memory)
        parts = [found[PROBABILITIES].log().clamp(min=outputs.NEVER)] if legal.shape[1] else []
        log_std = None
        if MEAN in found:
            parts.append(found[MEAN])
            log_std = found[STD].log()
        distribution = outputs.distribution(
            self.architecture.actions, "logits", False, torch.cat(parts, dim=1), log_std, legal
        )
        values = found.get(VALUE, torch.zeros(len(legal), device=legal.device))
        return NetworkOutput(distribution, values, found.get(NEXT_MEMORY, memory))

    def _run(
        self, observation: Mapping[str, Tensor], legal: Tensor, memory: Tensor
    ) -> dict[str, Tensor]:
        given = {
            name: observation[name].cpu().numpy().astype(leaf.dtype)
            for name, leaf in self.architecture.inputs.items()
        }
        if legal.shape[1]:
            given[LEGAL] = legal.cpu().numpy()
        if self.memory_size:
            given[MEMORY] = memory.cpu().numpy()
        arrays = self._session.named_rows(given, list(self._shapes))
        found = {}
        for (name, shape), array in zip(self._shapes.items(), arrays, strict=True):
            if array is None or array.shape[1:] != (shape or (1,)):
                raise BadInput(f"the ONNX output {name!r} should have rows of {list(shape)}")
            found[name] = self.tensor(array).float().reshape(-1, *shape)
        return found
