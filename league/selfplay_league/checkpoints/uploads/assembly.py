"""From a layout and its tensors to a network for one role."""

from collections.abc import Iterator

from torch import Tensor

from selfplay_league.checkpoints.checkpoint import restore
from selfplay_league.checkpoints.uploads.activation import choose_activation
from selfplay_league.checkpoints.uploads.layout import Layout, choose_leaves
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Feed, Layers, Meaning
from selfplay_league.core.records import parse
from selfplay_league.networks.foreign.feeds import Feeder
from selfplay_league.networks.foreign.layers import SMALLEST_IMAGE
from selfplay_league.networks.foreign.outputs import width_of
from selfplay_league.networks.network import Network

_IMAGE_LAYERS = (0, 2, 4, 7)  # their places in our encoder


def assemble(layout: Layout, weights: Weights, target: Target) -> Network:
    source = weights.tensors
    feeds, tensors = target.normalised((layout.wire or _wire)(layout, weights, target))
    meaning = _meaning(layout, weights, target)
    stacks = {"shared": layout.shared, "actor": layout.actor, "critic": layout.critic}
    wired = [_with_features(feed, layout, source, target) for feed in feeds]
    origins = {
        ours + part: theirs + part
        for ours, theirs in _places(layout, stacks, wired)
        for part in ("weight", "bias")
    }
    tensors |= {ours: source[theirs] for ours, theirs in origins.items()}
    if layout.log_std and meaning == "logits":
        tensors["log_std"] = _log_std(source[layout.log_std], source[f"{layout.actor[-1]}weight"])
    widths = {part: [len(source[f"{layer}weight"]) for layer in stacks[part]] for part in stacks}
    fields = {
        "feeds": wired,
        "activation": choose_activation(weights, stacks, layout.activation, target),
        "shared": widths["shared"],
        "actor": widths["actor"][:-1],
        "critic": widths["critic"][:-1] if layout.critic else None,
        "critic_convolves": bool(layout.critic_images),
        "meaning": meaning,
        "unit_actions": _unit_actions(layout, target),
        "state_dependent_noise": "log_std" in tensors and tensors["log_std"].ndim == 2,
    }
    architecture = target.architecture(parse(Layers, fields, layout.name), wired)
    try:
        return restore(architecture, tensors, target.plugin, f"{layout.name} in {target}")
    except BadInput as error:  # which knows the tensor by our name for it
        ours, _, rest = str(error).partition(" ")
        raise BadInput(f"{origins.get(ours, ours)} {rest}") from None


def _with_features(feed: Feed, layout: Layout, tensors: dict[str, Tensor], target: Target) -> Feed:
    image = _image(layout.images, feed)
    leaf = target.role.leaves[feed.leaf]
    if not image:
        return feed
    if len(leaf.shape) != 3 or min(Feeder(feed, leaf).shape[1:]) < SMALLEST_IMAGE:
        raise BadInput(
            f"{image[0]}weight needs an image of at least {SMALLEST_IMAGE} by {SMALLEST_IMAGE}, "
            f"but {feed.leaf} in {target} is {leaf}"
        )
    return feed.model_copy(update={"features": len(tensors[f"{image[-1]}weight"])})


def _image(images: dict[str, list[str]], feed: Feed) -> list[str]:
    return images.get(feed.leaf.removeprefix("observation/"), images.get("", []))


def _places(
    layout: Layout, stacks: dict[str, list[str]], feeds: list[Feed]
) -> Iterator[tuple[str, str]]:
    """Each layer's prefix in our network, and in the file."""
    for part, stack in stacks.items():
        for place, layer in enumerate(stack):
            yield f"{part}.{place}.", layer
    for part, images in (("encoders", layout.images), ("critic_encoders", layout.critic_images)):
        for place, feed in enumerate(feeds):
            for number, layer in zip(_IMAGE_LAYERS, _image(images, feed), strict=False):
                yield f"{part}.{place}.{number}.", layer


def _log_std(saved: Tensor, head: Tensor) -> Tensor:
    """A vector, or in gSDE a row for each hidden unit, which may be saved as one column."""
    if saved.ndim != 2 or len(saved) == 1:
        return saved.flatten()
    return saved.expand(-1, len(head)) if saved.shape == (head.shape[1], 1) else saved


def _unit_actions(layout: Layout, target: Target) -> bool:
    is_scaled = any(
        None not in bounds and bounds != (-1, 1) for bounds in target.role.actions.ranges
    )
    if layout.normalises_actions and is_scaled and not target.option("action_range"):
        raise BadInput(
            f"{layout.name} does not say whether its actions run from -1 to 1; set "
            "`action_range` to `unit` if `normalize_actions` was on, as is usual, or else to `game`"
        )
    return target.unit_actions()


def _meaning(layout: Layout, weights: Weights, target: Target) -> Meaning:
    tensors = weights.tensors
    actions = target.role.actions
    head = f"{layout.actor[-1]}weight"
    stated: Meaning | None = target.option("meaning")
    if stated == "probabilities":  # the softmax has no weights, so the last layer gives logits
        stated = "logits"
    meaning = stated or layout.meaning or "logits"
    is_unmarked = not (stated or layout.meaning or layout.critic or layout.log_std)
    if not stated and layout.normalises_actions and actions.ranges and not layout.log_std:
        meaning = "gaussian"
    if is_unmarked and not actions.ranges and (copy := weights.remainder.target_network()):
        target.notes.append(f"{copy:.200} beside it is a target network, as Q-learning keeps")
        meaning = "q_values"
    if meaning == "logits" and layout.log_std and not actions.ranges:
        raise BadInput(
            f"the network has {layout.log_std}, for continuous actions, but {target} has {actions}"
        )
    if meaning == "logits" and actions.ranges and not layout.log_std:
        raise BadInput(
            f"the network has no log_std, but {target} has {actions}; set `meaning` to `actions` "
            "if its last layer gives the actions as they are, or to `gaussian` if it gives means "
            "and then log standard deviations, and export it to ONNX if it ends in a tanh"
        )
    if len(tensors[head]) != width_of(meaning, actions):
        raise BadInput(f"{head} gives {len(tensors[head])} {meaning}, but {target} has {actions}")
    if is_unmarked and meaning == "logits":
        target.notes.append("its outputs are taken for logits; set `meaning` if they are q_values")
    return meaning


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
