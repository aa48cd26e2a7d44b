"""Finding the one state dict in a file, and undoing what wrappers did to its names."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from selfplay_league.checkpoints import tensor_file
from selfplay_league.checkpoints.pickles import Call, Named
from selfplay_league.checkpoints.uploads import modules
from selfplay_league.checkpoints.uploads.contents import Contents
from selfplay_league.checkpoints.uploads.formats import NotAPolicy
from selfplay_league.checkpoints.uploads.inventory import (
    LONGEST_NAME,
    WRAPPERS,
    SavedArray,
    arrays_in,
    is_under,
    place_of,
)
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.remainder import Remainder
from selfplay_league.checkpoints.uploads.screening import SAVE_A_STATE_DICT
from selfplay_league.core.errors import BadInput

_DEEPEST = 4
COUNTER = re.compile(r"[^.]*(step|epoch|iter|update|loss|reward|return|score|lr)[^.]*")
NOT_THE_POLICY = re.compile(r"target|critic|value|(^|/)(vf|qf\d?)(_|$)")
STATISTICS = ("obs_rms", "ob_rms", "normaliser", "normalizer", "obs_normalizer")


@dataclass
class Weights:
    tensors: dict[str, Tensor]
    settings: dict[Any, Any] = field(default_factory=dict)
    """What the file says beside them."""
    modules: dict[str, Call] = field(default_factory=dict)
    """The parts of a whole pickled module, by the prefix of their tensors' names."""
    manifest: object = None
    remainder: Remainder = field(default_factory=Remainder)
    path: str = ""
    """The `key` that leads to them."""
    names: dict[str, str] = field(default_factory=dict)
    """What the file calls each tensor there, wrappers and all."""

    def without(self, arrays: Collection[SavedArray]) -> "Weights":
        """With these of the network's tensors moved to the remainder."""
        moved = {array.name for array in arrays}
        remainder = replace(
            self.remainder,
            arrays=[*self.remainder.arrays, *arrays],
            network=[each for each in self.remainder.network if each.name not in moved],
        )
        tensors = {
            name: tensor
            for name, tensor in self.tensors.items()
            if _joined(self.path, self.names[name]) not in moved
        }
        return replace(self, tensors=tensors, remainder=remainder)


def find_weights(
    contents: Contents, key: str | None, ignore: str | None, notes: list[str]
) -> Weights:
    if contents.manifest is not None and isinstance(contents.value, dict):
        return Weights(contents.value, manifest=contents.manifest)
    settings = _settings_beside(contents.value) | contents.settings
    path, state = _choose(contents.value, key, notes)
    parts = {}
    if isinstance(state, Call):
        notes.append(f"recovered the tensors of a whole pickled {state.maker}, and ran none of it")
        parts = modules.submodules(state)
        settings = settings | state.state
        state = modules.state_dict(parts)
    tensors = {
        name: tensor
        for name, tensor in _tensors(state, notes).items()
        if not is_ignored(_joined(path, name), ignore)
    }
    remainder = remainder_of(contents, path, tensors, ignore, notes, is_chosen=bool(key))
    if manifest := _manifest_on(state):
        return Weights(tensors, manifest=manifest, remainder=remainder)
    names = {_unwrapped(name): name for name in tensors}
    if len(names) < len(tensors):
        raise BadInput("the file holds a network both with and without `module.`; set `key`")
    used = [each for each in WRAPPERS if any(each in name.split(".") for name in tensors)]
    if used:
        notes.append(f"removed {' and '.join(f'`{each}.`' for each in used)} from the names")
    return Weights(
        {plain: tensors[name] for plain, name in names.items()},
        {name: value for name, value in settings.items() if not _is_ignored_setting(name, ignore)},
        {_unwrapped(name): part for name, part in parts.items()},
        remainder=remainder,
        path=path,
        names=names,
    )


def remainder_of(
    contents: Contents,
    path: str,
    tensors: dict[str, Tensor],
    ignore: str | None,
    notes: list[str],
    is_chosen: bool = False,
) -> Remainder:
    """All of the file's arrays but these tensors, which are under `path`."""
    network = [SavedArray(_joined(path, name), tensor) for name, tensor in tensors.items()]
    taken = {(each.place, each.shape) for each in network}
    arrays = [each for each in arrays_in(contents.value) if (each.place, each.shape) not in taken]
    arrays += arrays_in(contents.beside)
    return Remainder(not_ignored(arrays, ignore, notes), network, is_chosen)


def not_ignored(arrays: list[SavedArray], ignore: str | None, notes: list[str]) -> list[SavedArray]:
    if not ignore:
        return arrays
    ignored = dict.fromkeys(each for each in arrays if is_ignored(each.name, ignore))
    if ignored:
        notes.append(f"passed over {listed(ignored)}, as `ignore` says")
    else:
        notes.append("`ignore` names nothing in this file")
    return [each for each in arrays if each not in ignored]


def is_ignored(name: str, ignore: str | None) -> bool:
    starts = [place_of(each.strip()) for each in (ignore or "").split(",")]
    return any(start and is_under(place_of(name), start) for start in starts)


def _is_ignored_setting(name: object, ignore: str | None) -> bool:
    """Settings are gathered from several places, so statistics among them go by their last name."""
    return name in STATISTICS and any(
        place_of(each.strip())[-1:] == (name,) for each in (ignore or "").split(",")
    )


def _joined(path: str, name: object) -> str:
    return f"{path}/{name}" if path else str(name)


def _choose(root: object, key: str | None, notes: list[str]) -> tuple[str, Any]:
    """The state dict or the module that plays, after the path that leads to it."""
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
    if key and key in found:
        return key, found[key]
    networks = [path for path in found if _has_a_matrix(found[path])] or list(found)
    policies = [path for path in networks if not NOT_THE_POLICY.search(path)] or networks
    if len(policies) > 1:
        raise BadInput(
            f"the file holds several networks: {listed(path or '/' for path in networks)}; "
            "set `key` to the one that plays"
        )
    [path] = policies
    if path:
        notes.append(f"took the weights under {path!r:.200}")
    return path, found[path]


def _has_a_matrix(state: Any) -> bool:
    """Statistics and scores may have names with dots too."""
    if isinstance(state, Call):
        state = modules.state_dict(modules.submodules(state))
    return any(
        SavedArray(str(name), values).is_matrix
        for name, values in state.items()
        if isinstance(values, Tensor | np.ndarray)
    )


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
    for key, value in state.items():
        name = str(key)
        if len(name) > LONGEST_NAME:
            raise BadInput(f"the name {name:.80}... is too long for a tensor")
        if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
            with np.errstate(all="ignore"):  # a NaN is refused later, by its tensor's name
                value = torch.from_numpy(value.astype(_readable(value.dtype)))
        if isinstance(value, Tensor) and (value.ndim or not COUNTER.fullmatch(name)):
            tensors[name] = value
        elif name.endswith((".weight", ".bias")):
            what = value.maker if isinstance(value, Call) else type(value).__name__
            what = value if isinstance(value, Named) else what
            raise BadInput(f"{name:.80} should be a plain tensor, but is made by {what}")
    kinds = {each.dtype for each in tensors.values() if each.is_floating_point()}
    others = sorted(str(kind).removeprefix("torch.") for kind in kinds - {torch.float32})
    if others:
        notes.append(f"converted {' and '.join(others)} weights to float32")
    return tensors


def _readable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """torch has no other byte order, and no long double."""
    return dtype.newbyteorder("=") if dtype.itemsize <= 8 else np.dtype(np.float64)


def _unwrapped(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in WRAPPERS)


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
    wanted = ("activation", "norm_obs", "clip_obs", *STATISTICS)
    return settings | {name: top[name] for name in wanted if name in top}
