"""A nested action as one row of numbers, and its mask as one row of flags."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Actions
from selfplay_league.games.environments import spaces
from selfplay_league.games.environments.observations import MASK, bounds_of

_ROOT = "action"
_MOST_OPTIONS = 100_000
# Spaces often use the largest float32 to mean no bound.
_UNBOUNDED = 1e30


class _Part(NamedTuple):
    space: Any
    columns: slice
    low: NDArray[Any]
    high: NDArray[Any]
    discrete: bool  # a choice among integers, held in the row as an index from 0


class ActionCodec:
    def __init__(self, space: Any) -> None:
        self._space = space
        self._parts: dict[spaces.Path, _Part] = {}
        choices: list[int] = []
        ranges: list[tuple[float | None, float | None]] = []
        found = [
            (path, part, np.dtype(part.dtype).kind != "f")
            for path, part in spaces.leaves_of(space, _ROOT)
        ]
        for path, part, discrete in sorted(found, key=lambda leaf: not leaf[2]):
            low, high = bounds_of(part)
            start = len(choices) + len(ranges)
            self._parts[path] = _Part(part, slice(start, start + low.size), low, high, discrete)
            if not discrete:
                ranges += zip(map(_bound, low.ravel()), map(_bound, high.ravel()), strict=True)
            elif (high - low).sum() < _MOST_OPTIONS:
                choices += map(int, (high - low + 1).ravel())
            else:
                name = spaces.name_of(_ROOT, path)
                raise BadInput(
                    f"{name} has over {_MOST_OPTIONS:,} options; make it a Box of floats"
                )
        self.actions = Actions(choices=tuple(choices), ranges=tuple(ranges))
        if not self.actions.width:
            raise BadInput(f"its action space, {space!r:.80}, has nothing to decide")
        self._starts = np.cumsum([0, *choices[:-1]])
        self._options = sum(choices)

    @property
    def is_plain(self) -> bool:
        """Whether an action is one choice, a vector of choices from 0, or a vector of numbers."""
        whole = self._parts.get(())
        if whole is None or (whole.discrete and whole.low.any()):
            return False
        return whole.low.ndim == 1 or spaces.kind_of(whole.space) == "Discrete"

    def nested(self, row: NDArray[np.float32]) -> Any:
        """The game's own form, with numbers clipped to their ranges."""

        def leaf(path: spaces.Path) -> Any:
            space, columns, low, high, discrete = self._parts[path]
            if discrete and not low.shape and spaces.kind_of(space) == "Discrete":
                return int(row[columns.start] + low)
            values = row[columns].reshape(low.shape)
            return np.asarray(values + low if discrete else values.clip(low, high), space.dtype)

        return spaces.assemble(self._space, leaf)

    def nested_batch(self, rows: NDArray[np.float32]) -> Any:
        """The same for `[..., action width]`, with those first dimensions in every leaf."""

        def leaf(path: spaces.Path) -> Any:
            space, columns, low, high, discrete = self._parts[path]
            values = rows[..., columns].reshape(*rows.shape[:-1], *low.shape)
            return np.asarray(values + low if discrete else values.clip(low, high), space.dtype)

        return spaces.assemble(self._space, leaf)

    def row(self, action: Any) -> NDArray[np.float32]:
        row = np.empty(self.actions.width, np.float32)
        for path, (_, columns, low, _, discrete) in self._parts.items():
            values = np.ravel(spaces.value_at(action, _ROOT, path))
            if values.size != low.size or values.dtype.kind not in "biuf":
                name = spaces.name_of(_ROOT, path)
                raise BadInput(f"{name} should be {low.size} numbers, but is {values!r:.60}")
            row[columns] = values - low.ravel() if discrete else values
        return row

    def legal(self, observation: Any, info: Mapping[str, Any]) -> NDArray[np.bool_] | bool:
        """From the observation's `action_mask`, or else the info's. With neither, all is legal."""
        mask = observation.get(MASK) if isinstance(observation, Mapping) else None
        if mask is None:
            mask = info.get(MASK)
        if mask is None or not self._options:
            return True
        flags = self._flat(mask)
        legal = flags == 1
        if not (legal | (flags == 0)).all():
            odd = flags[~legal & (flags != 0)][0]
            raise BadInput(f"{MASK} should hold 1 for legal and 0 for illegal, but holds {odd}")
        if legal.size != self._options:
            raise BadInput(f"{MASK} should have {self._options} flags, but has {legal.size}")
        possible = np.logical_or.reduceat(legal, self._starts)
        if not possible.all():
            which = f" in choice {possible.argmin()}" if len(possible) > 1 else ""
            raise BadInput(f"{MASK} allows no action{which}, although the seat must act")
        return np.asarray(legal)

    def first_wrong_mask(self, masks: NDArray[Any]) -> tuple[int, str] | None:
        """Which row of `[rows, options]`, if any, `legal` would refuse, and a sentence about it."""
        legal = masks == 1
        sound = (legal | (masks == 0)).all(axis=1)
        sound &= np.logical_or.reduceat(legal, self._starts, axis=1).all(axis=1)
        for row in np.flatnonzero(~sound).tolist():
            try:
                self.legal({MASK: masks[row]}, {})
            except BadInput as error:
                return row, str(error)
        return None

    def _flat(self, mask: Any) -> NDArray[Any]:
        """One array of flags, or a nesting like the action's with flags or None for each part."""
        if isinstance(mask, np.ndarray) or (isinstance(mask, list) and np.isscalar(mask[0])):
            return np.ravel(mask)
        flags = []
        for path, (_, _, low, high, discrete) in self._parts.items():
            part = spaces.value_at(mask, MASK, path) if discrete else ()
            if part is None:
                flags.append(np.ones(int((high - low + 1).sum())))
            else:
                flags += map(np.ravel, part)
        return np.concatenate(flags)


def _bound(value: float) -> float | None:
    return float(value) if abs(value) < _UNBOUNDED else None
