"""Residual convolutions over the tiles in view, as the winner of 2023 had."""

from torch import Tensor, nn

from selfplay_league.networks.body import initialise


class ResidualBlock(nn.Module):
    """`planes + second(relu(first(norm(planes))))`, where `norm` is over all of one view."""

    def __init__(self, planes: int, channels: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(1, planes)
        self.first = nn.Conv2d(planes, channels, 3, padding=1)
        self.second = nn.Conv2d(channels, planes, 3, padding=1)
        initialise(self.first, 2**0.5)
        initialise(self.second, 0.1)  # so that it begins by passing the planes on

    def forward(self, planes: Tensor) -> Tensor:
        """`[decisions, planes, side, side]`, in and out."""
        change: Tensor = self.second(self.first(self.norm(planes)).relu())
        return planes + change
