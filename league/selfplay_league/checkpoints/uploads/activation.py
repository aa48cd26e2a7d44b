"""The function between a network's layers, of which a state dict keeps no trace."""

from itertools import zip_longest
from typing import get_args

from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.checkpoints.uploads.modules import activation_of
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Activation

_IDLE = ("Dropout", "Identity", "Flatten", "Softmax", "LogSoftmax", "Sequential")
_CHOICES = ", ".join(get_args(Activation))


def choose_activation(
    weights: Weights, stacks: dict[str, list[str]], usual: Activation | None, target: Target
) -> Activation:
    """What the file says, or else the uploader, or else its library's convention."""
    hidden = stacks["shared"] + stacks["actor"][:-1] + stacks["critic"][:-1]
    stated = _in_modules(weights.modules, stacks, hidden) or _in_settings(weights, usual)
    if not hidden:
        return "relu"  # any would do, and the same one keeps the digest the same
    asked: Activation | None = target.option("activation")
    if stated and asked and stated != asked:
        raise BadInput(f"`activation` is {asked}, but the file says that it uses {stated}")
    if chosen := stated or asked:
        return chosen
    if usual is None:
        whole = (
            f"; a pickled module's `forward` is not read, so you may as well {SAVE_A_STATE_DICT}"
        )
        raise BadInput(
            "the file does not say what is between its layers; "
            f"set `activation` to one of {_CHOICES}{whole if weights.modules else ''}"
        )
    target.notes.append(
        f"the file does not say what is between its layers, so we took {usual}, as its library "
        "does; set `activation` if you changed that"
    )
    return usual


def _in_settings(weights: Weights, usual: Activation | None) -> Activation | None:
    if "activation_fn" in weights.settings and weights.settings["activation_fn"] is None:
        return usual
    stated = weights.settings.get("activation_fn", weights.settings.get("activation"))
    if isinstance(stated, Named | Call | str) and not activation_of(stated):
        raise _unknown(stated)
    return activation_of(stated)


def _in_modules(
    modules: dict[str, Call], stacks: dict[str, list[str]], hidden: list[str]
) -> Activation | None:
    """Of the modules that sit beside the layers. A `Sequential` also shows where they apply."""
    layers = [layer for stack in stacks.values() for layer in stack]
    found: set[Activation | None] = set()
    for parent in dict.fromkeys(map(_parent, layers)):
        parts = {
            prefix: module
            for prefix, module in modules.items()
            if prefix
            and _parent(prefix) == parent
            and _kind(module) not in _IDLE
            and not module.state["_modules"]
        }
        for module in parts.values():
            if not activation_of(module) and _kind(module) not in ("Linear", "Conv2d"):
                raise _unknown(module.maker)
        activations = [activation_of(module) for module in parts.values()]
        found.update(activations)
        if parent in modules and _kind(modules[parent]) == "Sequential":
            for prefix, after in zip_longest(parts, activations[1:]):
                if prefix in layers and bool(after) != (prefix in hidden):
                    raise _unknown(f"{after or 'no activation'} after {prefix}weight")
    kinds = sorted(each for each in found if each)
    if len(kinds) > 1:
        raise _unknown(f"both {' and '.join(kinds)}")
    return kinds[0] if kinds else None


def _kind(module: Call) -> str:
    return module.maker.name if isinstance(module.maker, Named) else ""


def _parent(prefix: str) -> str:
    return "".join(prefix.removesuffix(".").rpartition(".")[:2])


def _unknown(what: object) -> BadInput:
    return BadInput(
        f"the network uses {what!s:.200}, and we rebuild only those that have one of {_CHOICES} "
        "between all their layers, with its default settings; export it to ONNX"
    )
