import json

import safetensors.torch
import torch

from selfplay_league.checkpoints.checkpoint import write_checkpoint
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.settings import NetworkSettings
from selfplay_league.training.learner import Learner


def new_learner(game, seed=0, role=None, **network):
    return Learner.fresh(
        Architecture.choose(game.spec, game.spec.role(role), NetworkSettings(**network)),
        seed,
        plugin=game.plugin,
    )


def new_checkpoint(game, seed=0, role=None):
    return write_checkpoint(new_learner(game, seed, role, hidden=(8,)).network, game.spec.name)


def edited(checkpoint, change):
    """The checkpoint after `change(tensors, manifest)`, saved by safetensors itself."""
    header = json.loads(checkpoint[8 : 8 + int.from_bytes(checkpoint[:8], "little")])
    manifest = json.loads(header["__metadata__"]["selfplay"])
    tensors = {name: value.clone() for name, value in safetensors.torch.load(checkpoint).items()}
    change(tensors, manifest)
    return safetensors.torch.save(tensors, {"selfplay": json.dumps(manifest)})


def overflowing(tensors, _):
    """Finite weights whose outputs are not."""
    for tensor in tensors.values():
        tensor.fill_(1e30)


def opinionated(game, role=None, plays="sampling", **settings):
    """A network whose moves depend on all that it reads, as a new one's hardly do."""
    network = new_learner(game, role=role, **{"hidden": (16,), "channels": (4,)} | settings).network
    generator = torch.Generator().manual_seed(0)
    for name, tensor in network.state_dict().items():
        if name.startswith(("actor.", "heads.")):
            tensor.mul_(300)
        elif name.endswith((".mean", ".variance")):
            tensor.uniform_(0.2, 1, generator=generator)
    network.plays = plays
    return network
