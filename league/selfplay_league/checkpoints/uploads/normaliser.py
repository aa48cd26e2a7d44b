"""Observation statistics: a `VecNormalize`, or a mean and a variance in any file that we read."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.checkpoints.pickles import Call
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.formats import NotAPolicy
from selfplay_league.checkpoints.uploads.listing import listed
from selfplay_league.checkpoints.uploads.weights import STATISTICS
from selfplay_league.core.errors import BadInput

_CLIP_NAMES = ("clip_obs", "clip", "clip_max", "clip_threshold")
_NEGLIGIBLE = 1e-6
_EXPECTED = "send a saved VecNormalize, or `mean` and `var` in JSON, .npz, a pickle or a torch file"


@dataclass(frozen=True)
class Convention:
    """What a library does with a mean and a variance, which its files do not record."""

    origin: str
    clip: float | None
    epsilon: float
    adds_to_std: bool = False
    """Whether it divides by sqrt(var) + epsilon, and not by sqrt(var + epsilon)."""


_USUAL = Convention("is usual", clip=10.0, epsilon=1e-8)
_SKRL = Convention("skrl does", clip=5.0, epsilon=1e-8, adds_to_std=True)
_RSL_RL = Convention("rsl_rl does", clip=None, epsilon=1e-2, adds_to_std=True)
RL_GAMES = Convention("rl_games and Sample Factory do", clip=5.0, epsilon=1e-5)


@dataclass(frozen=True)
class Statistics:
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]  # one over the standard deviation
    clip: float | None


# By the key in a Dict observation, or under "" for the whole.
Normaliser = dict[str, Statistics]


def read_normaliser(data: bytes, notes: list[str]) -> Normaliser:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as not_json:
        try:
            value = open_contents(data).value
        except NotAPolicy:
            raise BadInput(f"the normaliser is not JSON ({not_json}); {_EXPECTED}") from None
        except BadInput as error:
            raise BadInput(f"the normaliser cannot be read: {error}") from None
    return normaliser_in(value, notes)


def normaliser_in(
    value: object, notes: list[str], convention: Convention | None = None
) -> Normaliser:
    outer = fields_of(value)
    if outer.get("norm_obs") is False:
        notes.append("the VecNormalize leaves observations as they are, so it changes nothing")
        return {}
    inner = next((fields_of(outer[name]) for name in STATISTICS if name in outer), outer)
    by_key = {"": inner} if "mean" in inner else {key: fields_of(inner[key]) for key in inner}
    if not by_key or not all("mean" in each for each in by_key.values()):
        raise BadInput(f"the normaliser has no mean, only {listed(inner) or 'data'}; {_EXPECTED}")
    stated = outer | inner
    convention = convention or convention_of(inner) or _USUAL
    epsilon = _epsilon(stated, convention)
    limits = [stated[name] for name in _CLIP_NAMES if name in stated]
    limit = limits[0] if limits else convention.clip
    clip = math.inf if limit is None else _number(limit, "clip")
    clipped = f"clipped to ±{clip:g}" if 0 < clip < 1e38 else ""
    origin = f" as {convention.origin}; a normaliser with `clip` beside `mean` changes that"
    notes.append(
        f"observations are normalised by the statistics that came with it, {clipped or 'unclipped'}"
        + ("" if limits else origin)
    )
    return {
        key: _statistics(each, epsilon, convention.adds_to_std, clip if clipped else None)
        for key, each in by_key.items()
    }


def convention_of(fields: Collection[str]) -> Convention | None:
    """Of the library whose normaliser alone has these fields."""
    if "current_count" in fields and "variance" in fields:
        return _SKRL
    if all(name in fields for name in ("_mean", "_var", "_std")):
        return _RSL_RL
    return None


def _epsilon(stated: dict[str, Any], convention: Convention) -> float:
    if "epsilon" in stated:
        return _number(stated["epsilon"], "epsilon")
    # An `eps` near the usual one changes no action, and would change the digest.
    eps = stated.get("eps")
    return eps if isinstance(eps, float) and eps > _NEGLIGIBLE else convention.epsilon


def fields_of(value: object) -> dict[str, Any]:
    fields = value.state if isinstance(value, Call) else value
    if not isinstance(fields, dict):
        return {}
    if isinstance(buffers := fields.get("_buffers"), dict):
        fields = fields | buffers
    named = {str(name).removeprefix("running_"): part for name, part in fields.items()}
    return {name: named[f"_{name}"] for name in ("mean", "var") if f"_{name}" in named} | named


def _statistics(
    fields: dict[str, Any], epsilon: float, adds_to_std: bool, clip: float | None
) -> Statistics:
    parameters = fields_of(fields.get("_parameters")) | fields
    if any(parameters.get(name) is not None for name in ("weight", "bias")):
        raise BadInput(
            "the normaliser has a `weight` or a `bias`, as a batch norm does; "
            "export it with the network to ONNX"
        )
    name = next((name for name in ("var", "variance", "std") if name in fields), None)
    if name is None:
        raise BadInput(f"the normaliser has a mean but no `var` or `std`; {_EXPECTED}")
    mean = _array(fields["mean"], "mean")
    spread = _array(fields[name], name)
    if mean.shape != spread.shape:
        raise BadInput(
            f"the normaliser's mean is {list(mean.shape)}, but its {name} is {list(spread.shape)}"
        )
    with np.errstate(all="ignore"):
        variance = spread**2 if name == "std" else spread
        scale = 1 / (np.sqrt(variance) + epsilon if adds_to_std else np.sqrt(variance + epsilon))
    if (spread < 0).any() or not (np.abs([mean, scale]) < 1e38).all():
        raise BadInput(f"the normaliser's mean and {name} must be finite, and its {name} positive")
    return Statistics(mean, scale, clip)


def _array(value: object, name: str) -> NDArray[np.float64]:
    try:
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            value = value.double()
        array = np.asarray(value)
        with np.errstate(all="ignore"):
            return array.astype(np.float64, casting="safe")
    except (ValueError, TypeError, RuntimeError):
        raise BadInput(f"the normaliser's {name} should be numbers") from None


def _number(value: object, name: str) -> float:
    array = _array(value, name)
    if array.size != 1 or not array.item() >= 0:
        raise BadInput(f"the normaliser's {name} should be one number, and not negative")
    return float(array.item())
