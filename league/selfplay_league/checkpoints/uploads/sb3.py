"""The policies of Stable-Baselines3: the actor-critic of PPO and A2C, and DQN's."""

import math
import re
from typing import Any

import numpy as np
import torch

from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.checkpoints.uploads.layout import Layout, choose_leaves, sequence
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Feed
from selfplay_league.core.spec import describe_leaves
from selfplay_league.networks.foreign.feeds import Feeder

_EXTRACTORS = ("FlattenExtractor", "NatureCNN", "CombinedExtractor")
_OTHERS = {
    "actor.latent_pi.": "SAC or TQC",
    "actor.mu.0.": "TD3 or DDPG",
    "quantile_net.": "QR-DQN",
}


def recognise(weights: Weights, notes: list[str]) -> Layout | None:
    names = weights.tensors
    if any(name.startswith("lstm_actor.") for name in names):
        raise BadInput("the policy is of RecurrentPPO; send it as source, with `selfplay pack`")
    for prefix, algorithm in _OTHERS.items():
        if any(name.startswith(prefix) for name in names):
            raise _unsupported(f"is of {algorithm}, and we rebuild only PPO's, A2C's and DQN's")
    if any(name.startswith("q_net.q_net.") for name in names):
        layout = Layout(
            "a Stable-Baselines3 DQN",
            sequence(names, "q_net.q_net.") or ["q_net.q_net.0."],
            images=_images(weights, "q_net.features_extractor."),
            copies=("q_net_target.",),
            activation="relu",
            meaning="q_values",
        )
    elif any(name.startswith(("mlp_extractor.", "action_net.")) for name in names):
        layout = _actor_critic(weights)
    else:
        return None
    _check_settings(weights.settings, notes)
    layout.wire = _wire
    return layout


def _actor_critic(weights: Weights) -> Layout:
    names = weights.tensors
    layout = Layout(
        "a Stable-Baselines3 actor-critic",
        [*sequence(names, "mlp_extractor.policy_net."), "action_net."],
        [*sequence(names, "mlp_extractor.value_net."), "value_net."],
        sequence(names, "mlp_extractor.shared_net."),  # until release 1.8
        images=_images(weights, "features_extractor."),
        log_std="log_std" if "log_std" in names else None,
        activation="tanh",
    )
    # A shared extractor is saved three times.
    if _copies_extractor(names, "pi_"):
        layout.copies += ("pi_features_extractor.",)
    if _copies_extractor(names, "vf_"):
        layout.copies += ("vf_features_extractor.",)
    else:
        layout.critic_images = _images(weights, "vf_features_extractor.")
    return layout


def _copies_extractor(tensors: dict[str, torch.Tensor], prefix: str) -> bool:
    originals = {
        name: name.removeprefix(prefix)
        for name in tensors
        if name.startswith(f"{prefix}features_extractor.")
    }
    return all(
        original in tensors and _same(tensors[name], tensors[original])
        for name, original in originals.items()
    )


def _same(one: torch.Tensor, other: torch.Tensor) -> bool:
    return one.dtype == other.dtype and torch.equal(one, other)


def _images(weights: Weights, prefix: str) -> dict[str, list[str]]:
    pattern = re.compile(rf"({re.escape(prefix)}(?:extractors\.([^.]+)\.)?)cnn\.0\.weight")
    return {
        found[2] or "": [f"{found[1]}{part}." for part in ("cnn.0", "cnn.2", "cnn.4", "linear.0")]
        for name in weights.tensors
        if (found := pattern.fullmatch(name))
    }


def _check_settings(settings: dict[Any, Any], notes: list[str]) -> None:
    extractor = settings.get("features_extractor_class")
    policy = settings.get("policy_class")
    if extractor is not None and not (_is_theirs(extractor) and extractor.name in _EXTRACTORS):
        raise _unsupported("has a features extractor of its own, whose code is not in the file")
    for name in ("squash_output", "_squash_output", "use_expln"):
        if settings.get(name) is True:
            raise _unsupported(f"sets {name.lstrip('_')}")
    if policy is not None and not _is_theirs(policy):
        notes.append("its policy class is its own, and we took it to compute what the usual does")


def _is_theirs(thing: object) -> bool:
    return isinstance(thing, Named) and thing.module.startswith(
        ("stable_baselines3", "sb3_contrib")
    )


def _unsupported(what: str) -> BadInput:
    return BadInput(f"the Stable-Baselines3 policy {what}; export it to ONNX")


def _wire(layout: Layout, weights: Weights, target: Target) -> list[Feed]:
    settings = weights.settings
    leaves = target.role.leaves
    if settings.get("vec_normalize") is True and target.normaliser is None:
        raise BadInput(
            "the policy was trained under VecNormalize, whose statistics are not in the zip; send "
            "the file of `env.save(path)` as the `normaliser`, or set `normaliser` to `none`"
        )
    _check_actions(*_space(settings.get("action_space")), target)
    kind, space = _space(settings.get("observation_space"))
    if kind == "Dict" and isinstance(space.get("spaces"), dict):
        names = target.named_leaves() or tuple(f"observation/{key}" for key in space["spaces"])
        if not names or not set(names) <= leaves.keys():
            raise BadInput(
                f"the policy reads {listed(space['spaces'])}, but {target} observes "
                f"{describe_leaves(leaves):.600}; list the leaves to give it in `observation`"
            )
    elif layout.images.keys() - {""}:
        names = target.named_leaves() or tuple(name for name in target.role.encoding if "/" in name)
    else:
        names = choose_leaves(layout, weights, target)
    feeds = []
    for name in names:
        # It puts an image's planes first and divides by 255, even where it goes on to flatten it.
        leaf = leaves[name]
        statistics = target.normaliser or {}
        is_normalised = "" in statistics or name.removeprefix("observation/") in statistics
        is_image = leaf.kind == "pixels" and len(leaf.shape) == 3 and not is_normalised
        feeds.append(
            target.feed(
                name,
                one_hot=bool(leaf.classes),
                scaled=is_image and settings.get("normalize_images") is not False,
                planes_first=is_image and leaf.shape[0] > min(leaf.shape),
            )
        )
    if kind == "Box" and len(feeds) == 1:
        _check_arrangement(space.get("_shape", space.get("shape")), feeds[0], target)
    return feeds


def _check_arrangement(trained: object, feed: Feed, target: Target) -> None:
    """A board with its planes elsewhere has as many numbers, in an order that means nothing."""
    shown = Feeder(feed, target.role.leaves[feed.leaf]).shape
    if isinstance(trained, tuple) and len(trained) == len(shown) and trained != shown:
        raise BadInput(
            f"the policy observes {list(trained)!s:.100}, but {target} would show it {list(shown)}"
        )


def _space(space: object) -> tuple[str, dict[Any, Any]]:
    match space:
        case Call(Named(_, kind), _, dict(state)):
            return kind, state
    return "", {}


def _check_actions(kind: str, space: dict[Any, Any], target: Target) -> None:
    """Outputs of the right number may still be split into other choices."""
    actions = target.role.actions
    if kind == "MultiBinary":
        raise _unsupported("has MultiBinary actions")
    counts = space.get("nvec", space.get("n"))
    if isinstance(counts, int | np.integer | np.ndarray):
        choices = np.ravel(counts).tolist()
        if choices != list(actions.choices):
            raise BadInput(f"the policy has choices among {choices}, but {target} has {actions}")
    highs = space.get("high")
    if isinstance(highs, np.ndarray) and highs.dtype.kind == "f" and highs.size == actions.width:
        ours = [math.inf if high is None else high for _, high in actions.ranges]
        if ours and not np.allclose(highs.ravel()[-len(ours) :], ours):
            target.notes.append(
                f"it was trained with other bounds than this game's {actions}; if a wrapper "
                "rescaled its actions from -1 to 1, set `action_range` to `unit`"
            )
