"""Finding the one state dict in a file, and undoing what wrappers did to its names."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.checkpoints.uploads import modules
from selfplay_league.checkpoints.uploads.contents import Contents
from selfplay_league.checkpoints.uploads.formats import NotAPolicy
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT
from selfplay_league.core.errors import BadInput

_WRAPPERS = ("module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
_DEEPEST = 4
_LONGEST_NAME = 1000
_COUNTER = re.compile(r"[^.]*(step|epoch|iter|update|loss|reward|return|score|lr)[^.]*")
_NOT_THE_POLICY = re.compile(r"target|critic|value|(^|/)(vf|qf\d?)(_|$)")
STATISTICS = ("obs_rms", "ob_rms", "normaliser", "normalizer", "obs_normalizer")


@dataclass
class Weights:
    tensors: dict[str, Tensor]
    settings: dict[Any, Any] = field(default_factory=dict)
    """What the file says beside them."""
    modules: dict[str, Call] = field(default_factory=dict)
    """The parts of a whole pickled module, by the prefix of their tensors' names."""
    manifest: object = None


def listed(names: Any, most: int = 5) -> str:
    names = [f"{name!s:.80}" for name in names]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def find_weights(contents: Contents, key: str | None, notes: list[str]) -> Weights:
    if contents.manifest is not None and isinstance(contents.value, dict):
        return Weights(contents.value, manifest=contents.manifest)
    root = contents.value
    settings = _settings_beside(contents.value) | contents.settings
    found = _choose(root, key, notes)
    parts = {}
    if isinstance(found, Call):
        notes.append(f"recovered the tensors of a whole pickled {found.maker}, and ran none of it")
        parts = modules.submodules(found)
        settings = settings | found.state
        found = modules.state_dict(parts)
    tensors = _tensors(found, notes)
    if manifest := _manifest_on(found):
        return Weights(tensors, manifest=manifest)
    renamed = {_unwrapped(name): tensor for name, tensor in tensors.items()}
    if len(renamed) < len(tensors):
        raise BadInput("the file holds a network both with and without `module.`; set `key`")
    used = [each for each in _WRAPPERS if any(each in name.split(".") for name in tensors)]
    if used:
        notes.append(f"removed {' and '.join(f'`{each}.`' for each in used)} from the names")
    return Weights(renamed, settings, {_unwrapped(name): part for name, part in parts.items()})


def _choose(root: object, key: str | None, notes: list[str]) -> Any:
    start = _descend(root, key) if key else root
    found = dict(_candidates(start, (key,) if key else (), set()))
    if not found:
        if isinstance(start, Call):
            what = f"a {start.maker}"
        elif isinstance(start, dict) and start:
            what = f"the keys {listed(start)}"
        else:
            what = f"a {type(start).__name__}"
        raise NotAPolicy(f"the file holds no network's weights, only {what}; {SAVE_A_STATE_DICT}")
    if key in found:
        return found[key]
    policies = [path for path in found if not _NOT_THE_POLICY.search(path)] or list(found)
    if len(policies) > 1:
        raise BadInput(
            f"the file holds several networks: {listed(path or '/' for path in found)}; "
            "set `key` to the one that plays"
        )
    if path := policies[0]:
        rest = [name for name in root if name != path.split("/")[0]] if type(root) is dict else []
        passed = f", and passed over {listed(rest)}" if rest else ""
        notes.append(f"took the weights under {path!r:.200}{passed}")
    return found[path]


def _descend(root: object, key: str) -> object:
    """Each part of the key is a key, a place in a list, or the start of some tensors' names."""
    value = root
    for part in filter(None, key.split("/")):
        if isinstance(value, Call) and modules.is_module(value):
            children = value.state["_modules"]
        else:
            children = _children(value)
        inside = {str(name): child for name, child in children.items()}
        under = {
            name.removeprefix(f"{part}."): child
            for name, child in inside.items()
            if name.startswith(f"{part}.")
        }
        if part not in inside and not under:
            raise BadInput(f"`key` names {part!r}, but the file has {listed(inside, 8) or 'none'}")
        value = inside.get(part, under)
    return value


def _children(value: object) -> dict[Any, Any]:
    if isinstance(value, Call):
        return value.entries or (value.state if isinstance(value.state, dict) else {})
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else {}


def _candidates(value: object, path: tuple[str, ...], seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(value) in seen or len(path) > _DEEPEST:
        return
    seen.add(id(value))
    if isinstance(value, Call) and modules.is_module(value):
        if modules.state_dict(modules.submodules(value)):
            yield "/".join(path), value
        return
    children = _children(value)
    if _manifest_on(value) or any(map(_is_weight, children, children.values())):
        yield "/".join(path), children
    for name, child in children.items():
        if isinstance(child, dict | list | tuple | Call):
            yield from _candidates(child, (*path, str(name)), seen)


def _is_weight(name: object, value: object) -> bool:
    """An optimiser's moments, a normaliser's statistics and a generator's state are not."""
    is_array = isinstance(value, Tensor | np.ndarray)
    return is_array and bool(re.search(r"\.|weight|kernel|^w\d*$", str(name), re.IGNORECASE))


def _tensors(state: dict[Any, Any], notes: list[str]) -> dict[str, Tensor]:
    tensors = {}
    passed = []
    for key, value in state.items():
        name = str(key)
        if len(name) > _LONGEST_NAME:
            raise BadInput(f"the name {name:.80}... is too long for a tensor")
        if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
            with np.errstate(all="ignore"):  # a NaN is refused later, by its tensor's name
                value = torch.from_numpy(value.astype(_readable(value.dtype)))
        if isinstance(value, Tensor) and (value.ndim or not _COUNTER.fullmatch(name)):
            tensors[name] = value
        elif name.endswith((".weight", ".bias")):
            what = value.maker if isinstance(value, Call) else type(value).__name__
            what = value if isinstance(value, Named) else what
            raise BadInput(f"{name:.80} should be a plain tensor, but is made by {what}")
        else:
            passed.append(name)
    if passed:
        notes.append(f"passed over {listed(passed)} beside the weights")
    kinds = {each.dtype for each in tensors.values() if each.is_floating_point()}
    others = sorted(str(kind).removeprefix("torch.") for kind in kinds - {torch.float32})
    if others:
        notes.append(f"converted {' and '.join(others)} weights to float32")
    return tensors


def _readable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """torch has no other byte order, and no long double."""
    return dtype.newbyteorder("=") if dtype.itemsize <= 8 else np.dtype(np.float64)


def _unwrapped(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in _WRAPPERS)


def _manifest_on(state: object) -> object:
    match getattr(state, "_metadata", None):
        case {"": {tensor_file.KEY: str(text)}}:
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                raise BadInput("the file is damaged: its manifest is not JSON") from None
    return None


def _settings_beside(root: object) -> dict[Any, Any]:
    """A training script's own settings, or the `data` of a Stable-Baselines3 `policy.save`."""
    top = root if isinstance(root, dict) else {}
    settings: dict[Any, Any] = {}
    for name in ("args", "config", "cfg", "hparams", "hyper_parameters", "data"):
        settings |= _children(top.get(name))
    return settings | {name: top[name] for name in ("activation", *STATISTICS) if name in top}
