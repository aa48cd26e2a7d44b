"""A first forward pass, on made-up observations, while the caps on memory and time still hold."""

import torch
from torch import Tensor

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Leaf
from selfplay_league.networks.network import Network

_ROWS = 3


def dummy_inputs(architecture: Architecture, rows: int = _ROWS) -> tuple[dict[str, Tensor], Tensor]:
    """An observation whose rows differ, and a mask that allows everything."""
    generator = torch.Generator().manual_seed(0)
    observation = {
        name: _values(leaf, rows, generator) for name, leaf in architecture.inputs.items()
    }
    return observation, torch.ones(rows, sum(architecture.actions.choices), dtype=torch.bool)


def _values(leaf: Leaf, rows: int, generator: torch.Generator) -> Tensor:
    values = torch.rand((rows, *leaf.shape), generator=generator)
    if leaf.classes:
        first, count = torch.tensor(leaf.classes).T.reshape(2, *leaf.shape)
        return torch.add(first, (values * count).long())
    if leaf.kind == "pixels":
        return (255 * values).round()
    return values if leaf.dtype.startswith("float") else values.round()


@torch.inference_mode()
def check_forward_pass(network: Network) -> None:
    """A manifest may wire a foreign network in a way that only running it shows to be wrong."""
    try:
        network(*dummy_inputs(network.architecture), torch.zeros(_ROWS, network.memory_size))
    except (RuntimeError, ValueError, LookupError) as error:
        raise BadInput(f"the network cannot be run as it is described: {error!s:.300}") from None
