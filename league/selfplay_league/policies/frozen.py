"""Frozen networks of one shape as one policy, which prepares and samples for all at once."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from selfplay_league.core.errors import PolicyFault
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.turns import Choice, Turn
from selfplay_league.networks.body import Body, PatchConv
from selfplay_league.networks.distribution import Distribution
from selfplay_league.networks.standard import StandardNetwork
from selfplay_league.policies.neural import OVERFLOW


class FrozenGroup:
    """Around a small network, a forward pass costs ten times its arithmetic."""

    memory_size = 0

    def __init__(self, members: Mapping[int, StandardNetwork]) -> None:
        self.members = members
        self._first = next(iter(members.values()))
        self._layers = {key: _layers(network) for key, network in members.items()}
        self._shared = _shared_features(_body(self._first))

    @torch.inference_mode()
    def act(self, turn: Turn) -> Choice:
        first = self._first
        architecture = first.architecture
        order = np.argsort(turn.policies, kind="stable")
        keys, counts = np.unique(turn.policies, return_counts=True)
        leaves = first.prepared(
            {leaf: first.tensor(turn.observation[leaf][order]) for leaf in architecture.inputs}
        )
        shared = self._shared(leaves)
        outputs = []
        start = 0
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            own = slice(start, start + count)
            start = own.stop
            if shared is None:
                shown = {name: leaf[own] for name, leaf in leaves.items()}
                outputs.append(self._logits(key, _body(self.members[key]).features(shown)))
            else:
                outputs.append(self._logits(key, shared[own]))
        logits = torch.cat(outputs).cpu()  # the only wait for the device
        finite = logits.isfinite().all(dim=1)
        if not finite.all():
            row = order[int(finite.int().argmin())]
            raise PolicyFault(OVERFLOW, turn.policies.item(row))
        legal = torch.from_numpy(turn.legal[order])
        actions = np.empty(turn.noise.shape, np.float32)
        distribution = Distribution(architecture.actions, logits, logits.new_zeros(0), legal)
        actions[order] = distribution.sample(turn.noise[order])
        return Choice(actions)

    def _logits(self, key: int, hidden: Tensor) -> Tensor:
        *trunk, (actor_bias, actor_weight) = self._layers[key]
        for bias, weight in trunk:
            hidden = torch.addmm(bias, hidden.reshape(-1, weight.shape[0]), weight).relu_()
        return torch.addmm(actor_bias, hidden, actor_weight)


def _body(network: StandardNetwork) -> Body:
    assert isinstance(network.body, Body)
    return network.body


def _lone_conv(body: Body) -> PatchConv | None:
    """The body's only encoder, if that is one more product."""
    [_, *layers] = body.encoders.modules()
    return layers[1] if len(layers) == 2 and isinstance(layers[1], PatchConv) else None


def _shared_features(body: Body) -> Callable[[Mapping[str, Tensor]], Tensor | None]:
    """From the leaves to what the first product reads, if no weights go into that."""
    if conv := _lone_conv(body):
        return lambda leaves: conv.patches(*leaves.values())
    return (lambda _: None) if list(body.encoders.parameters()) else body.features


def _layers(network: StandardNetwork) -> list[tuple[Tensor, Tensor]]:
    """The bias and the matrix of each product that follows the features."""
    body = _body(network)
    return [
        (layer.bias.detach(), layer.weight.detach().flatten(1).T)
        for layer in (_lone_conv(body), *body.trunk, network.actor)
        if isinstance(layer, nn.Linear | PatchConv) and layer.bias is not None
    ]


def frozen_groups(roster: Mapping[int, object]) -> list[FrozenGroup]:
    """Of the networks that sample, and have only our own layers and no state but their weights."""
    alike: dict[str, dict[int, StandardNetwork]] = defaultdict(dict)
    for key, member in roster.items():
        if isinstance(member, StandardNetwork) and not (member.memory_size or member.device.bf16):
            own = member.architecture
            samples = member.plays == SAMPLING
            has_other_layers = own.module or own.layer_norm or own.normalised
            if samples and not (has_other_layers or own.masks or own.actions.ranges):
                alike[own.model_dump_json()][key] = member
    return [FrozenGroup(members) for members in alike.values()]
