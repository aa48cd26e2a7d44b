"""The built-in body: an MLP, with convolutions in front for boards and images."""

import math
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

import torch
from torch import Tensor, nn

_LARGEST_BOARD = 32
_IMAGE_CHANNELS = 32
_MOST_PATCH_VALUES = 2**14  # of one board


class Body(nn.Module):
    def __init__(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        hidden: tuple[int, ...],
        channels: tuple[int, ...],
        layer_norm: bool = False,
    ) -> None:
        super().__init__()
        encoders = [_encoder(shape, channels) for shape in shapes.values()]
        self.encoders = nn.ModuleList(encoder for encoder, _ in encoders)
        self.trunk = fully_connected(sum(width for _, width in encoders), hidden, layer_norm)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                initialise(layer, math.sqrt(2))

    def forward(self, leaves: Mapping[str, Tensor]) -> Tensor:
        hidden: Tensor = self.trunk(self.features(leaves))
        return hidden

    def features(self, leaves: Mapping[str, Tensor]) -> Tensor:
        features = [
            encode(leaf) for encode, leaf in zip(self.encoders, leaves.values(), strict=True)
        ]
        return torch.cat(features, dim=1) if len(features) > 1 else features[0]


class PatchConv(nn.Conv2d):
    """A convolution, a ReLU and `FlattenPlaces`, as one product with all of a board's patches.

    On a CPU that is several times faster than torch's kernels, which are made for images. An
    export gets the convolution itself.
    """

    def patches(self, boards: Tensor) -> Tensor:
        """`[boards, places * a patch's values]`"""
        cells = _patch_cells(boards.shape[1:], self.kernel_size, boards.device)
        return boards.flatten(1).index_select(1, cells)

    def forward(self, boards: Tensor) -> Tensor:
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            return super().forward(boards).relu().permute(0, 2, 3, 1).flatten(1)
        weight = self.weight.flatten(1)
        rows = self.patches(boards).view(-1, weight.shape[1])
        return nn.functional.linear(rows, weight, self.bias).relu_().view(len(boards), -1)


class FlattenPlaces(nn.Module):
    """Place by place, with each place's channels together."""

    def forward(self, planes: Tensor) -> Tensor:
        return planes.permute(0, 2, 3, 1).flatten(1)


@cache
def _patch_cells(board: torch.Size, kernel: tuple[int, int], device: torch.device) -> Tensor:
    cells = torch.arange(board.numel(), device=device).view(board)
    return cells.unfold(1, kernel[0], 1).unfold(2, kernel[1], 1).permute(1, 2, 0, 3, 4).flatten()


def fully_connected(width: int, hidden: tuple[int, ...], layer_norm: bool) -> nn.Sequential:
    """Its products have the same names in a state dict with and without layer norms."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise((width, *hidden)):
        activation: nn.Module = nn.ReLU(inplace=True)
        if layer_norm:
            activation = nn.Sequential(nn.LayerNorm(outputs), activation)
        layers.extend([nn.Linear(inputs, outputs), activation])
    return layers


def initialise(layer: nn.Linear | nn.Conv2d, gain: float) -> None:
    if layer.bias is not None and not layer.weight.is_meta:
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)


def halvings(side: int) -> int:
    """How many layers shrink an image whose shorter side is this long. A board has none."""
    if side <= _LARGEST_BOARD:
        return 0
    count = 0
    while side > _LARGEST_BOARD // 2:
        side //= 2
        count += 1
    return count


def _encoder(shape: tuple[int, ...], channels: tuple[int, ...]) -> tuple[nn.Module, int]:
    """A module that flattens one leaf, and the width that comes out of it."""
    if not channels or len(shape) != 3 or min(shape[1:]) < 3:
        return nn.Flatten(), math.prod(shape)
    planes, rows, columns = shape
    layers = nn.Sequential()
    for _ in range(halvings(min(rows, columns))):
        halve = nn.Conv2d(planes, _IMAGE_CHANNELS, 4, stride=2, padding=1)
        layers.extend([halve, nn.ReLU(inplace=True)])
        planes = _IMAGE_CHANNELS
        rows //= 2
        columns //= 2
    kernel = (min(4, rows), min(4, columns))
    places = (rows - kernel[0] + 1) * (columns - kernel[1] + 1)
    is_one_convolution = not layers and len(channels) == 1
    if is_one_convolution and places * planes * math.prod(kernel) <= _MOST_PATCH_VALUES:
        return nn.Sequential(PatchConv(planes, channels[0], kernel)), channels[0] * places
    layers.extend([nn.Conv2d(planes, channels[0], kernel), nn.ReLU(inplace=True)])
    for inputs, outputs in pairwise(channels):
        layers.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)])
    return layers.append(FlattenPlaces()), channels[-1] * places
