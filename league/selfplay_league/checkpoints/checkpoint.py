"""A new network for a game, and any network as bytes and back."""

import io
from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.manifest import Manifest
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.records import parse
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.games.game import Game
from selfplay_league.networks.families import build_network
from selfplay_league.networks.network import Network


def new_network(game: Game, role: str | None = None, **settings: object) -> Network:
    """With random weights. `settings` are those of a league's `[network]`."""
    chosen = parse(NetworkSettings, settings, "network")
    architecture = Architecture.choose(game.spec, game.spec.role(role), chosen)
    return build_network(architecture, game.plugin)


def write_checkpoint(network: Network, game: str) -> bytes:
    """Copy the network as it is now. The same weights always give the same bytes."""
    manifest = Manifest.of(game, network.architecture, network.plays)
    return tensor_file.write(network.state_dict(), manifest)


def read_checkpoint(data: bytes, plugin: Plugin = NO_PLUGIN) -> tuple[Network, Manifest]:
    """A network with memory of its own, or `BadInput` that says what is wrong with the file."""
    tensors, fields = tensor_file.read(data)
    manifest = parse(Manifest, fields, "the checkpoint's manifest")
    return restore_described(manifest, tensors, plugin), manifest


def read_trainable(data: bytes, plugin: Plugin = NO_PLUGIN) -> Network:
    """A copy of the checkpoint's network for a `Learner`, or `BadInput` that says why not."""
    network, manifest = read_checkpoint(data, plugin)
    if reason := manifest.architecture.why_untrainable:
        raise BadInput(f"a learner cannot start from this snapshot: {reason}")
    network.plays = SAMPLING  # its own settings say how its snapshots play
    return network


def write_state_dict(network: Network, game: str) -> bytes:
    """What `torch.save(network.state_dict())` gives, on the CPU.

    The manifest rides in the state dict's `_metadata`, which torch keeps and passes over.
    """
    state = OrderedDict((name, each.cpu().clone()) for name, each in network.state_dict().items())
    manifest = Manifest.of(game, network.architecture, network.plays)
    vars(state)["_metadata"] = {"": {tensor_file.KEY: manifest.model_dump_json()}}
    file = io.BytesIO()
    torch.save(state, file)
    return file.getvalue()


def restore_described(manifest: Manifest, tensors: Mapping[str, Tensor], plugin: Plugin) -> Network:
    """The manifest's network, which plays as the manifest says."""
    network = restore(manifest.architecture, tensors, plugin)
    network.plays = manifest.plays
    return network


def restore(
    architecture: Architecture,
    tensors: Mapping[str, Tensor],
    plugin: Plugin,
    called: str = "the manifest's network",
) -> Network:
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
        raise BadInput(f"{called} has no place for {', '.join(extra[:5]):.300}")
    weights = {
        name: checked_copy(name, tensors[name], slot, called) for name, slot in wanted.items()
    }
    network.load_state_dict(weights, assign=not architecture.module)
    return network


def checked_copy(name: str, tensor: Tensor, slot: Tensor, called: str) -> Tensor:
    """A copy of the tensor that can take the place of `slot`."""
    if tensor.shape != slot.shape:
        raise BadInput(
            f"{name} has the shape {list(tensor.shape)}, but {called} needs {list(slot.shape)}"
        )
    if tensor.is_floating_point() != slot.is_floating_point() or tensor.is_complex():
        raise BadInput(f"{name} holds {tensor.dtype}, but the network needs {slot.dtype}")
    weights = tensor.to(slot.dtype, copy=True, memory_format=torch.contiguous_format)
    if broken := int((~weights.isfinite()).sum()):
        raise BadInput(f"{name} has NaN or infinite weights: {broken:,} of {weights.numel():,}")
    return weights
