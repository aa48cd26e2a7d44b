"""Which of a file's tensors are which layers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor

from selfplay_league.checkpoints.checkpoint import checked_copy
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.target import Target, width
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Activation, Feed, Meaning
from selfplay_league.core.spec import Leaf


@dataclass
class Layout:
    """A layer is given as the prefix of its `weight` and `bias`, like `actor.0.`."""

    name: str
    actor: list[str]
    critic: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    images: dict[str, list[str]] = field(default_factory=dict)
    """Three convolutions and a linear layer, by the key of a Dict observation or under ""."""
    critic_images: dict[str, list[str]] = field(default_factory=dict)
    log_std: str | None = None
    copies: tuple[str, ...] = ()
    """The prefixes of tensors that play no part, like a target network's."""
    activation: Activation | None = None
    """What its library uses unless told otherwise."""
    meaning: Meaning | None = "logits"
    normalises_actions: bool = False
    """Whether its library may scale continuous actions from -1 to 1, without a trace."""
    wire: "Callable[[Layout, Weights, Target], list[Feed]] | None" = None
    """For a library with rules of its own about what a network is shown."""

    def layers(self) -> list[str]:
        images = [*self.images.values(), *self.critic_images.values()]
        return [
            *self.shared,
            *self.actor,
            *self.critic,
            *(layer for image in images for layer in image),
        ]


def sequence(names: Iterable[str], prefix: str) -> list[str]:
    """The layers of a `Sequential` that has an activation after each, with none left out."""
    pattern = re.compile(re.escape(prefix) + r"(\d{1,3})\.(weight|bias)")
    places = [int(found[1]) for name in names if (found := pattern.fullmatch(name))]
    return [f"{prefix}{place}." for place in range(0, max(places, default=-1) + 1, 2)]


def check_layout(layout: Layout, tensors: dict[str, Tensor]) -> None:
    """Checks all that needs no game."""
    used = [layer + part for layer in layout.layers() for part in ("weight", "bias")]
    if layout.log_std:
        used.append(layout.log_std)
    if missing := [name for name in used if name not in tensors]:
        raise BadInput(f"the file looks like {layout.name}, but lacks {listed(missing)}")
    extra = [name for name in tensors if name not in used and not name.startswith(layout.copies)]
    if extra:
        raise BadInput(
            f"the file looks like {layout.name}, but that has no place for {listed(extra)}; "
            "a network with layers of its own can be sent as ONNX, and what plays no part can "
            "be listed in `ignore`"
        )
    for name in used:
        checked_copy(
            name, tensors[name], torch.empty(tensors[name].shape, device="meta"), layout.name
        )
    images = (*layout.images.values(), *layout.critic_images.values())
    convolutions = [layer for image in images for layer in image[:3]]
    for layer in layout.layers():
        weight = tensors[f"{layer}weight"].shape
        bias = tensors[f"{layer}bias"].shape
        dimensions = 4 if layer in convolutions else 2
        if len(weight) != dimensions or bias != weight[:1] or 0 in weight:
            raise BadInput(
                f"{layer}weight {list(weight)} and {layer}bias {list(bias)} make no layer of "
                f"{layout.name}"
            )
    for tower in (layout.actor, layout.critic):
        for before, after in pairwise(layout.shared + tower):
            gives = len(tensors[f"{before}weight"])
            takes = tensors[f"{after}weight"].shape[1]
            if gives != takes:
                raise BadInput(
                    f"{after}weight takes {takes} inputs, but {before}weight gives {gives}"
                )


def choose_leaves(layout: Layout, weights: Weights, target: Target) -> tuple[str, ...]:
    first = layout.images[""][0] if "" in layout.images else (layout.shared + layout.actor)[0]
    inputs = weights.tensors[f"{first}weight"].shape[1]
    if "" not in layout.images:
        return target.leaves(
            lambda leaves: sum(map(width, leaves)) == inputs, f"{first}weight takes {inputs} inputs"
        )

    def is_the_image(leaves: list[Leaf]) -> bool:
        shape = leaves[0].shape
        plane_axis = -1 if leaves[0].planes_last else 0
        return len(leaves) == 1 and len(shape) == 3 and shape[plane_axis] == inputs

    return target.leaves(is_the_image, f"{first}weight takes an image of {inputs} planes")
