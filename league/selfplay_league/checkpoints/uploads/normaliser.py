"""Observation statistics: a `VecNormalize`, or a mean and a variance in any file that we read."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.checkpoints.pickles import Call
from selfplay_league.checkpoints.uploads.contents import open_contents
from selfplay_league.checkpoints.uploads.formats import NotAPolicy
from selfplay_league.checkpoints.uploads.weights import STATISTICS, listed
from selfplay_league.core.errors import BadInput

_EPSILON = 1e-8
_CLIP = 10.0
_EXPECTED = "send a saved VecNormalize, or `mean` and `var` in JSON, .npz, a pickle or a torch file"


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
    return _find(value, notes)


def normaliser_beside(settings: dict[Any, Any], notes: list[str]) -> Normaliser | None:
    """One that was saved with the weights, among a training script's settings.

    A `clip` or an `epsilon` there is the algorithm's own, and a `normalizer` may be only a switch.
    """
    found = {name: settings[name] for name in STATISTICS if _fields(settings.get(name))}
    about = {name: settings[name] for name in ("norm_obs", "clip_obs") if name in settings}
    return _find(found | about, notes) if found else None


def _find(value: object, notes: list[str]) -> Normaliser:
    outer = _fields(value)
    if outer.get("norm_obs") is False:
        notes.append("the VecNormalize leaves observations as they are, so it changes nothing")
        return {}
    inner = next((_fields(outer[name]) for name in STATISTICS if name in outer), outer)
    by_key = {"": inner} if "mean" in inner else {key: _fields(inner[key]) for key in inner}
    if not by_key or not all("mean" in each for each in by_key.values()):
        raise BadInput(f"the normaliser has no mean, only {listed(inner) or 'data'}; {_EXPECTED}")
    stated = outer | inner
    epsilon = _number(stated.get("epsilon", _EPSILON), "epsilon")
    limit = stated.get("clip_obs", stated.get("clip", _CLIP))
    clip = math.inf if limit is None else _number(limit, "clip")
    clipped = f"clipped to ±{clip:g}" if 0 < clip < 1e38 else ""
    is_usual = not stated.keys() & {"clip_obs", "clip"}
    notes.append(
        f"observations are normalised by the statistics that came with it, {clipped or 'unclipped'}"
        + (" as is usual; give `clip` beside `mean` to change that" if is_usual else "")
    )
    return {
        key: _statistics(each, epsilon, clip if clipped else None) for key, each in by_key.items()
    }


def _fields(value: object) -> dict[str, Any]:
    fields = value.state if isinstance(value, Call) else value
    if not isinstance(fields, dict):
        return {}
    if isinstance(buffers := fields.get("_buffers"), dict):
        fields = fields | buffers
    return {str(name).removeprefix("running_"): part for name, part in fields.items()}


def _statistics(fields: dict[str, Any], epsilon: float, clip: float | None) -> Statistics:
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
        scale = 1 / np.sqrt((spread**2 if name == "std" else spread) + epsilon)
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
