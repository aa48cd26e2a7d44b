"""RLlib's fully connected network, known by its parameters' names."""

import re
from collections.abc import Iterable

from selfplay_league.checkpoints.uploads.layout import Layout
from selfplay_league.checkpoints.uploads.weights import Weights

_HEAD = "_logits._model.0."
_VALUE_HEAD = "_value_branch._model.0."
_LOG_STD = "_append_free_log_std.log_std"


def recognise(weights: Weights) -> Layout | None:
    names = weights.tensors
    if not {f"{_HEAD}weight", f"{_VALUE_HEAD}weight"} <= names.keys():
        return None
    hidden = _stack(names, "_hidden_layers")
    separate = _stack(names, "_value_branch_separate")
    return Layout(
        "RLlib's fully connected network",
        actor=[*hidden, _HEAD] if separate else [_HEAD],
        critic=[*separate, _VALUE_HEAD],
        shared=[] if separate else hidden,
        log_std=_LOG_STD if _LOG_STD in names else None,
        activation="tanh",
        normalises_actions=True,
    )


def _stack(names: Iterable[str], part: str) -> list[str]:
    pattern = re.compile(rf"{part}\.(\d{{1,3}})\._model\.0\.(weight|bias)")
    places = [int(found[1]) for name in names if (found := pattern.fullmatch(name))]
    return [f"{part}.{place}._model.0." for place in range(max(places, default=-1) + 1)]
