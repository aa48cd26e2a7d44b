"""Which of a file's tensors are which layers, and the network that this makes in a given game."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from torch import Tensor

from selfplay_league.checkpoints.checkpoint import checked, restore
from selfplay_league.checkpoints.foreign import Activation, Feed, Layers, Meaning
from selfplay_league.checkpoints.uploads.activation import choose_activation
from selfplay_league.checkpoints.uploads.target import Recognised, Target, shapes_of, width
from selfplay_league.checkpoints.uploads.weights import Weights, listed
from selfplay_league.errors import BadInput
from selfplay_league.games.spec import Leaf
from selfplay_league.policies.foreign.outputs import width_of
from selfplay_league.policies.network import Network
from selfplay_league.records import parse

_IMAGE_LAYERS = (0, 2, 4, 7)  # their places in our encoder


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
    wire: "Callable[[Layout, Weights, Target], list[Feed]] | None" = None
    """For a library with rules of its own about what a network is shown."""

    def layers(self) -> list[str]:
        images = [*self.images.values(), *self.critic_images.values()]
        return [*self.shared, *self.actor, *self.critic, *(n for image in images for n in image)]

    def image(self, key: str) -> list[str] | None:
        return self.images.get(key.removeprefix("observation/"), self.images.get(""))


def sequence(names: Iterable[str], prefix: str) -> list[str]:
    """The layers of a `Sequential` that has an activation after each, with none left out."""
    pattern = re.compile(re.escape(prefix) + r"(\d{1,3})\.(weight|bias)")
    places = [int(found[1]) for name in names if (found := pattern.fullmatch(name))]
    return [f"{prefix}{place}." for place in range(0, max(places, default=-1) + 1, 2)]


def recognised(layout: Layout, weights: Weights) -> Recognised:
    """Checks all that needs no game."""
    tensors = weights.tensors
    used = [layer + part for layer in layout.layers() for part in ("weight", "bias")]
    used += [layout.log_std] if layout.log_std else []
    if missing := [name for name in used if name not in tensors]:
        raise BadInput(f"the file looks like {layout.name}, but lacks {listed(missing)}")
    if extra := [n for n in tensors if n not in used and not n.startswith(layout.copies)]:
        raise BadInput(
            f"the file looks like {layout.name}, but that has no place for {listed(extra)}; "
            "a network with layers of its own can be sent as ONNX"
        )
    for name in used:
        checked(
            name,
            tensors[name],
            tensors[name].new_empty(0).float().new_empty(tensors[name].shape, device="meta"),
            layout.name,
        )
    for layer in layout.layers():
        weight, bias = tensors[f"{layer}weight"].shape, tensors[f"{layer}bias"].shape
        is_convolution = any(
            layer in image[:3]
            for image in (*layout.images.values(), *layout.critic_images.values())
        )
        if len(weight) != (4 if is_convolution else 2) or bias != weight[:1] or 0 in weight:
            raise BadInput(
                f"{layer}weight {list(weight)} and {layer}bias {list(bias)} make no layer of "
                f"{layout.name}"
            )
    for tower in (layout.actor, layout.critic):
        chain = layout.shared + tower
        for before, after in zip(chain, chain[1:], strict=False):
            gives, takes = len(tensors[f"{before}weight"]), tensors[f"{after}weight"].shape[1]
            if gives != takes:
                raise BadInput(
                    f"{after}weight takes {takes} inputs, but {before}weight gives {gives}"
                )
    return Recognised(
        layout.name, shapes_of(tensors), lambda target: _build(layout, weights, target)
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
        return len(leaves) == 1 and len(shape) == 3 and shape[-leaves[0].planes_last] == inputs

    return target.leaves(is_the_image, f"{first}weight takes an image of {inputs} planes")


def _wire(layout: Layout, weights: Weights, target: Target) -> list[Feed]:
    leaves = target.role.leaves
    return [
        target.feed(
            name,
            one_hot=bool(leaves[name].classes),
            scaled=bool(layout.images),
            planes_first=bool(layout.images) and leaves[name].planes_last,
        )
        for name in choose_leaves(layout, weights, target)
    ]


def _build(layout: Layout, weights: Weights, target: Target) -> Network:
    source = weights.tensors
    feeds, tensors = target.normalised((layout.wire or _wire)(layout, weights, target))
    meaning = _meaning(layout, source, target)
    stacks = {"shared": layout.shared, "actor": layout.actor, "critic": layout.critic}
    places = {f"{part}.{n}.": layer for part in stacks for n, layer in enumerate(stacks[part])}
    wired = list(feeds)
    for place, feed in enumerate(feeds):
        if image := layout.image(feed.leaf):
            wired[place] = feed.model_copy(update={"features": len(source[f"{image[-1]}weight"])})
            key = next(key for key in layout.images if layout.images[key] is image)
            for part, images in (("", layout.images), ("critic_", layout.critic_images)):
                for number, layer in zip(_IMAGE_LAYERS, images.get(key, ()), strict=False):
                    places[f"{part}encoders.{place}.{number}."] = layer
    origins = {
        ours + part: theirs + part for ours, theirs in places.items() for part in ("weight", "bias")
    }
    tensors |= {ours: source[theirs] for ours, theirs in origins.items()}
    noise = source[layout.log_std] if layout.log_std and meaning == "logits" else None
    by_state = noise is not None and noise.ndim == 2 and len(noise) > 1
    if noise is not None:
        last = source[f"{layout.actor[-1]}weight"]
        is_one_column = by_state and noise.shape == (last.shape[1], 1)  # gSDE without `full_std`
        noise = noise.expand(-1, len(last)) if is_one_column else noise
        tensors["log_std"] = noise if by_state else noise.flatten()
    widths = {part: [len(source[f"{n}weight"]) for n in stacks[part]] for part in stacks}
    fields = {
        "feeds": wired,
        "activation": choose_activation(weights, stacks, layout.activation, target),
        "shared": widths["shared"],
        "actor": widths["actor"][:-1],
        "critic": widths["critic"][:-1] if layout.critic else None,
        "critic_convolves": bool(layout.critic_images),
        "meaning": meaning,
        "unit_actions": target.unit_actions(),
        "state_dependent_noise": by_state,
    }
    architecture = target.architecture(parse(Layers, fields, layout.name), wired)
    try:
        return restore(architecture, tensors, target.plugin, f"{layout.name} in {target}")
    except BadInput as error:  # which knows the tensor by our name for it
        ours, _, rest = str(error).partition(" ")
        if ours == "the" and rest.startswith("manifest"):
            raise BadInput(f"the image of {target} is too small for {layout.name}") from None
        raise BadInput(f"{origins.get(ours, ours)} {rest}") from None


def _meaning(layout: Layout, tensors: dict[str, Tensor], target: Target) -> Meaning:
    actions, head = target.role.actions, f"{layout.actor[-1]}weight"
    stated: Meaning | None = target.option("meaning")
    if stated == "probabilities":  # the softmax has no weights, so the last layer gives logits
        stated = "logits"
    meaning = stated or layout.meaning or "logits"
    if len(tensors[head]) != width_of(meaning, actions) and (stated or not actions.ranges):
        raise BadInput(f"{head} gives {len(tensors[head])} {meaning}, but {target} has {actions}")
    if meaning == "logits" and bool(layout.log_std) != bool(actions.ranges):
        has = (
            f"has {layout.log_std}, for continuous actions" if layout.log_std else "has no log_std"
        )
        hint = "" if layout.meaning else "; set `meaning` to `actions` or `gaussian` if it is so"
        raise BadInput(f"the network {has}, but {target} has {actions}{hint}")
    if len(tensors[head]) != width_of(meaning, actions):
        raise BadInput(f"{head} gives {len(tensors[head])} {meaning}, but {target} has {actions}")
    if not (stated or layout.meaning or layout.critic or layout.log_std):
        target.notes.append("its outputs are taken for logits; set `meaning` if they are q_values")
    return meaning
