"""Frozen networks of one shape as one policy, which prepares and samples for all at once."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from selfplay_league.errors import PolicyFault
from selfplay_league.policies.distribution import Distribution
from selfplay_league.policies.neural import OVERFLOW
from selfplay_league.policies.policy import Choice, Turn
from selfplay_league.policies.standard import StandardNetwork


class FrozenGroup:
    """Around a small network, a forward pass costs ten times its arithmetic."""

    memory_size = 0

    def __init__(self, members: Mapping[int, StandardNetwork]) -> None:
        self.members = members
        self._first = next(iter(members.values()))
        self._layers = {
            key: [
                (layer.bias.detach(), layer.weight.detach().T)
                for layer in (*network.body.trunk, network.actor)  # type: ignore[misc]
                if isinstance(layer, nn.Linear)
            ]
            for key, network in members.items()
        }

    @torch.inference_mode()
    def act(self, turn: Turn) -> Choice:
        first, architecture = self._first, self._first.architecture
        order = np.argsort(turn.policies, kind="stable")
        keys, counts = np.unique(turn.policies, return_counts=True)
        leaves = first.prepared(
            {n: first.tensor(turn.observation[n][order]) for n in architecture.inputs}
        )
        flat = None if architecture.channels else first.body.features(leaves)  # type: ignore[operator]
        outputs, start = [], 0
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            own, start = slice(start, start + count), start + count
            if flat is None:
                shown = {name: leaf[own] for name, leaf in leaves.items()}
                outputs.append(self._logits(key, self.members[key].body.features(shown)))  # type: ignore[operator]
            else:
                outputs.append(self._logits(key, flat[own]))
        logits = torch.cat(outputs)
        if not (finite := logits.isfinite().all(dim=1)).all():
            raise PolicyFault(OVERFLOW, int(turn.policies[order[int(finite.int().argmin())]]))
        legal, actions = first.tensor(turn.legal[order]), np.empty(turn.noise.shape, np.float32)
        distribution = Distribution(architecture.actions, logits, logits.new_zeros(0), legal)
        actions[order] = distribution.sample(turn.noise[order])
        return Choice(actions)

    def _logits(self, key: int, hidden: Tensor) -> Tensor:
        *trunk, (bias, weight) = self._layers[key]
        for each in trunk:
            hidden = torch.addmm(each[0], hidden, each[1]).relu_()
        return torch.addmm(bias, hidden, weight)


def frozen_groups(roster: Mapping[int, object]) -> list[FrozenGroup]:
    """Of the networks that have only our own layers, and no state but their weights."""
    alike: dict[str, dict[int, StandardNetwork]] = defaultdict(dict)
    for key, member in roster.items():
        if isinstance(member, StandardNetwork) and not (member.memory_size or member.device.bf16):
            own = member.architecture
            if not (own.module or own.normalised or own.actions.ranges):
                alike[own.model_dump_json()][key] = member
    return [FrozenGroup(members) for members in alike.values()]
