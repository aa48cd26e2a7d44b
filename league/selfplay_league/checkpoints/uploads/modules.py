"""A whole pickled module, walked as `state_dict` would walk it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, get_args

from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.core.errors import BadInput
from selfplay_league.core.foreign import Activation

_MOST_MODULES = 10_000
_ACTIVATIONS: dict[str, Activation] = {name.replace("_", ""): name for name in get_args(Activation)}
_DEFAULTS = {"negative_slope": 0.01, "alpha": 1.0, "approximate": "none"}


def is_module(value: object) -> bool:
    return (
        isinstance(value, Call)
        and isinstance(value.state, dict)
        and all(isinstance(value.state.get(part), dict) for part in ("_modules", "_parameters"))
    )


def submodules(root: Call) -> dict[str, Call]:
    """By the prefix of their tensors' names, which for the root is empty."""

    def walk(module: Call, prefix: str) -> Iterator[tuple[str, Call]]:
        yield prefix, module
        if len(prefix) > 300:
            raise BadInput("the pickled module contains itself")
        for name, child in module.state["_modules"].items():
            if is_module(child):
                yield from walk(child, f"{prefix}{name}.")

    found = list(islice(walk(root, ""), _MOST_MODULES + 1))
    if len(found) > _MOST_MODULES:
        raise BadInput(f"the pickled module has more than {_MOST_MODULES:,} parts")
    return dict(found)


def state_dict(modules: dict[str, Call]) -> dict[str, Any]:
    state = {}
    for prefix, module in modules.items():
        buffers = module.state.get("_buffers")
        own = module.state["_parameters"] | (buffers if isinstance(buffers, dict) else {})
        for name, value in own.items():
            if value is not None and not _is_non_persistent(module, name):
                state[f"{prefix}{name}"] = value
    return state


def _is_non_persistent(module: Call, name: str) -> bool:
    names = module.state.get("_non_persistent_buffers_set")
    return isinstance(names, set) and name in names


def activation_of(thing: object) -> Activation | None:
    """Of torch's class or function, of an instance with the default settings, or of a word."""
    if isinstance(thing, Call) and isinstance(thing.state, dict):
        settings = [(thing.state.get(name, usual), usual) for name, usual in _DEFAULTS.items()]
        is_usual = all(type(value) is type(usual) and value == usual for value, usual in settings)
        thing = thing.maker if is_usual else None
    if isinstance(thing, Named) and thing.module.startswith("torch"):
        thing = thing.name
    return _ACTIVATIONS.get(thing.lower().replace("_", "")) if isinstance(thing, str) else None
