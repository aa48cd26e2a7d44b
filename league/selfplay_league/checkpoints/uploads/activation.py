"""The function between a network's layers, of which a state dict keeps no trace."""

from typing import get_args

from selfplay_league.checkpoints.foreign import Activation
from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.checkpoints.uploads.modules import activation_of
from selfplay_league.checkpoints.uploads.target import Target
from selfplay_league.checkpoints.uploads.weights import Weights
from selfplay_league.errors import BadInput

_IDLE = ("Linear", "Dropout", "Identity", "Flatten", "Softmax", "LogSoftmax", "Conv2d")
_CHOICES = ", ".join(get_args(Activation))


def choose_activation(
    weights: Weights, stacks: dict[str, list[str]], usual: Activation | None, target: Target
) -> Activation:
    """What the file says, or else the uploader, or else its library's convention."""
    hidden = stacks["shared"] + stacks["actor"][:-1] + stacks["critic"][:-1]
    stated = _in_modules(weights.modules, stacks) or _in_settings(weights, usual)
    if not hidden:
        return "relu"  # any would do, and the same one keeps the digest the same
    asked: Activation | None = target.option("activation")
    if stated and asked and stated != asked:
        raise BadInput(f"`activation` is {asked}, but the file says that it uses {stated}")
    if chosen := stated or asked:
        return chosen
    if usual is None:
        raise BadInput(
            "the file does not say what is between its layers; "
            f"set `activation` to one of {_CHOICES}"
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


def _in_modules(modules: dict[str, Call], stacks: dict[str, list[str]]) -> Activation | None:
    """Of the modules that sit beside the layers."""
    parents = {_parent(layer) for stack in stacks.values() for layer in stack}
    found: set[Activation] = set()
    for prefix, module in modules.items():
        if prefix and _parent(prefix) in parents and not module.state["_modules"]:
            kind = module.maker.name if isinstance(module.maker, Named) else ""
            if activation := activation_of(module):
                found.add(activation)
                if _follows_head(prefix, stacks["actor"][-1]):
                    raise _unknown(f"{kind} after its last layer")
            elif kind not in (*_IDLE, "Sequential"):
                raise _unknown(module.maker)
    if len(found) > 1:
        raise _unknown(f"both {' and '.join(sorted(found))}")
    return found.pop() if found else None


def _parent(prefix: str) -> str:
    return prefix.removesuffix(".").rpartition(".")[0]


def _follows_head(prefix: str, head: str) -> bool:
    place, last = (name.removesuffix(".").rpartition(".")[2] for name in (prefix, head))
    in_sequence = _parent(prefix) == _parent(head) and (place + last).isdecimal()
    return in_sequence and (len(place), place) > (len(last), last)


def _unknown(what: object) -> BadInput:
    return BadInput(
        f"the network uses {what!s:.200}, and we rebuild only those that have one of {_CHOICES} "
        "between all their layers, with its default settings; export it to ONNX"
    )
