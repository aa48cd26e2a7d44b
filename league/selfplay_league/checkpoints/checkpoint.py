"""A network as bytes, and back."""

from collections.abc import Mapping

import torch
from torch import Tensor

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.manifest import Architecture, Manifest
from selfplay_league.errors import BadInput
from selfplay_league.plugins import NO_PLUGIN, Plugin
from selfplay_league.policies.families import build_network
from selfplay_league.policies.network import Network
from selfplay_league.records import parse


def write_checkpoint(network: Network, game: str) -> bytes:
    """Copy the network as it is now. The same weights always give the same bytes."""
    manifest = Manifest(game=game, architecture=network.architecture)
    return tensor_file.write(network.state_dict(), manifest)


def read_checkpoint(data: bytes, plugin: Plugin = NO_PLUGIN) -> tuple[Network, Manifest]:
    """A network with memory of its own, or `BadInput` that says what is wrong with the file."""
    tensors, fields = tensor_file.read(data)
    manifest = parse(Manifest, fields, "the checkpoint's manifest")
    return restore(manifest.architecture, tensors, plugin), manifest


def restore(architecture: Architecture, tensors: Mapping[str, Tensor], plugin: Plugin) -> Network:
    """Build the network from exactly these tensors: no layer is left random."""
    try:
        # On the meta device, a manifest that claims a vast network allocates nothing. A plugin's
        # module may hold more than its state dict, so that is really built.
        with torch.device("cpu" if architecture.module else "meta"):
            network = build_network(architecture, plugin)
    except (RuntimeError, TypeError, ValueError, LookupError):
        raise BadInput("the manifest describes a network too large or too odd to exist") from None
    wanted = network.state_dict()
    if missing := sorted(wanted.keys() - tensors.keys()):
        raise BadInput(f"the checkpoint lacks {', '.join(missing[:5])}")
    if extra := sorted(tensors.keys() - wanted.keys()):
        raise BadInput(f"the manifest's network has no place for {', '.join(extra[:5]):.300}")
    weights = {name: _checked(name, tensors[name], slot) for name, slot in wanted.items()}
    network.load_state_dict(weights, assign=not architecture.module)
    return network


def _checked(name: str, tensor: Tensor, slot: Tensor) -> Tensor:
    if tensor.shape != slot.shape:
        raise BadInput(
            f"{name} has the shape {list(tensor.shape)}, "
            f"but the manifest's network needs {list(slot.shape)}"
        )
    if tensor.is_floating_point() != slot.is_floating_point():
        raise BadInput(f"{name} holds {tensor.dtype}, but the network needs {slot.dtype}")
    weights = tensor.to(slot.dtype, copy=True)
    if broken := int((~weights.isfinite()).sum()):
        raise BadInput(f"{name} has NaN or infinite weights: {broken:,} of {weights.numel():,}")
    return weights
