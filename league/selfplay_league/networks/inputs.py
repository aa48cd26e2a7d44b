"""From a leaf in the game's own dtype to floats of a sensible size."""

import torch
from torch import Tensor, nn

from selfplay_league.core.spec import Leaf
from selfplay_league.networks.transfers import constant


class Input(nn.Module):
    """Classes become one-hot, pixels run from 0 to 1, and planes come first."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, leaf: Leaf, normalised: bool) -> None:
        super().__init__()
        self.leaf = leaf
        self.normalised = normalised
        if normalised:
            # Buffers, so that the statistics travel inside every snapshot.
            self.register_buffer("mean", torch.zeros(prepared_shape(leaf)))
            self.register_buffer("variance", torch.ones(prepared_shape(leaf)))
            self.register_buffer("count", torch.zeros(()))

    def forward(self, values: Tensor) -> Tensor:
        values = self._floats(values)
        if self.normalised:
            return ((values - self.mean) * (self.variance + 1e-6).rsqrt()).clamp(-10, 10)
        return values

    @torch.no_grad()
    def observe(self, values: Tensor) -> None:
        """Merge a batch into the running mean and variance."""
        if self.normalised:
            variance, mean = torch.var_mean(self._floats(values), dim=0, correction=0)
            self.count += len(values)
            share = len(values) / self.count
            gap = mean - self.mean
            self.variance.lerp_(variance, share).add_(share * (1 - share) * gap.square())
            self.mean.lerp_(mean, share)

    def _floats(self, values: Tensor) -> Tensor:
        leaf = self.leaf
        if leaf.kind == "classes":
            offsets = []
            width = 0
            for first, count in leaf.classes:
                offsets.append(width - first)
                width += count
            rows = values.shape[0]  # an export would take `len` for a constant
            columns = values.reshape(rows, -1)
            columns = columns + constant(tuple(offsets), values.dtype, values.device)
            return torch.zeros(rows, width, device=values.device).scatter_(1, columns, 1)
        floats = values.float() / 255 if leaf.kind == "pixels" else values.float()
        if leaf.planes_last:
            return floats.permute(0, 3, 1, 2)
        return floats if leaf.shape else floats.unsqueeze(1)


def prepared_shape(leaf: Leaf) -> tuple[int, ...]:
    if leaf.kind == "classes":
        return (sum(count for _, count in leaf.classes),)
    if leaf.planes_last:
        return (leaf.shape[-1], *leaf.shape[:-1])
    return leaf.shape or (1,)
