"""A nested observation as named arrays, checked against its space."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Leaf
from selfplay_league.core.turns import Observation
from selfplay_league.games.checks import check_finite
from selfplay_league.games.environments import spaces

MASK = "action_mask"

_ROOT = "observation"
_MOST_CLASSES = 100_000


class ObservationCodec:
    def __init__(self, space: Any) -> None:
        self._space = space
        self.leaves: dict[str, Leaf] = {}
        self._paths: dict[str, spaces.Path] = {}
        self._bounds: dict[str, tuple[NDArray[Any], NDArray[Any]]] = {}
        for path, part in spaces.leaves_of(space, _ROOT):
            name = spaces.name_of(_ROOT, path)
            if path[:1] != (MASK,) and math.prod(part.shape):
                self._paths[name] = path
                self._bounds[name] = bounds_of(part)
                self.leaves[name] = _leaf(name, part, *self._bounds[name])
        if not self.leaves:
            raise BadInput(f"its observation space, {space!r:.80}, has nothing to observe")

    def write(self, observation: Any, arrays: Observation, cell: tuple[int, int]) -> None:
        for name, path in self._paths.items():
            value = spaces.value_at(observation, _ROOT, path)
            array = arrays[name]
            array[cell] = _checked(name, value, array.shape[2:], array.dtype)

    def write_batch(
        self, observations: Any, lanes: int, arrays: Observation, chosen: NDArray[np.intp]
    ) -> None:
        """The `chosen` of a batch's lanes, each to the one seat of the copy with its number."""
        for name, path in self._paths.items():
            value = spaces.value_at(observations, _ROOT, path)
            array = arrays[name]
            shape = array.shape[2:]
            given = np.asarray(value)
            _check_rows(name, given, lanes, shape)
            array[chosen, 0] = _checked(name, given[chosen], shape, array.dtype, chosen.shape)

    def read_batch(self, observations: Any, rows: int) -> Observation:
        """From a value that is nested like the space, and has so many rows in every leaf."""
        leaves = {}
        for name, path in self._paths.items():
            given = np.asarray(spaces.value_at(observations, _ROOT, path))
            leaf = self.leaves[name]
            _check_rows(name, given, rows, leaf.shape)
            dtype = np.dtype(leaf.dtype)
            leaves[name] = _checked(name, given, leaf.shape, dtype, (rows,)).astype(dtype)
        return leaves

    def first_outside(
        self, arrays: Observation, cells: tuple[NDArray[np.intp], ...], check_bounds: bool
    ) -> tuple[int, str] | None:
        """Which of the cells, if any, has a value outside its space, and a sentence about it."""
        for name, (low, high) in self._bounds.items():
            values = arrays[name][cells]
            is_box = self.leaves[name].kind != "classes"
            wrong = ~np.isfinite(values)
            if check_bounds or not is_box:
                slack = 1e-5 * (1 + np.abs(values)) if values.dtype.kind == "f" else 0
                with np.errstate(invalid="ignore"):
                    wrong |= (values + slack < low) | (values - slack > high)
            if wrong.any():
                row, *index = np.argwhere(wrong)[0].tolist()
                at = tuple(index)
                value = values[row][at]
                where = f"{name}{index or ''}"
                if not np.isfinite(value):
                    return row, f"{where} should be finite, but is {value}"
                hint = "; mend the space, or set play.check_bounds = false" if is_box else ""
                return (
                    row,
                    f"{where} should be from {low[at]:g} to {high[at]:g}, but is {value:g}{hint}",
                )
        return None

    def nested(self, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        """The game's own form. Its action mask, if it has one, is `legal`."""
        nested = spaces.assemble(self._space, lambda path: leaves.get(spaces.name_of(_ROOT, path)))
        if isinstance(nested, dict) and MASK in nested:
            nested[MASK] = legal.astype(np.int8)
        return nested


def read_leaves(observation: Any, leaves: Mapping[str, Leaf], root: str = _ROOT) -> Observation:
    """Copies of some leaves of one observation, found by their names where no space is at hand."""
    parts = dict(_named_parts(observation, root, leaves))
    arrays = {}
    for name, leaf in leaves.items():
        if name not in parts:
            has = list(parts) if isinstance(observation, Mapping) else observation
            raise BadInput(f"the observation should have {name} {leaf}, but has {has!r:.300}")
        dtype = np.dtype(leaf.dtype)
        values = _checked(name, parts[name], leaf.shape, dtype).astype(dtype)
        check_finite(values, name)
        for value, (first, count) in zip(values.flat, leaf.classes, strict=False):
            if not first <= value < first + count:
                raise BadInput(f"{name} should be from {first} to {first + count - 1}, not {value}")
        arrays[name] = values
    return arrays


def _named_parts(value: Any, name: str, leaves: Mapping[str, Leaf]) -> Iterator[tuple[str, Any]]:
    start = f"{name}/" if name else ""
    holds_leaves = name not in leaves and any(leaf.startswith(start) for leaf in leaves)
    if isinstance(value, Mapping) and name not in leaves:
        for key, part in value.items():
            yield from _named_parts(part, f"{start}{key}", leaves)
    elif isinstance(value, tuple | list) and holds_leaves:
        for index, part in enumerate(value):
            yield from _named_parts(part, f"{start}{index}", leaves)
    else:
        yield name, value


def _check_rows(name: str, given: NDArray[Any], rows: int, shape: tuple[int, ...]) -> None:
    if given.shape[:1] != (rows,):
        found = list(given.shape)
        raise BadInput(f"{name} should have the shape {[rows, *shape]}, but has {found}")


def _checked(
    name: str, value: Any, shape: tuple[int, ...], dtype: np.dtype[Any], rows: tuple[int, ...] = ()
) -> NDArray[Any]:
    """`value` as an array of `rows + shape`, if `dtype` can hold it."""
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.asarray(None)
    if given.dtype.kind not in "biuf":
        raise BadInput(f"{name} should be numbers, but is {value!r:.60}")
    found = given.shape[len(rows) :]
    if found != shape and not math.prod(found) == math.prod(shape) == 1:
        raise BadInput(f"{name} should have the shape {list(shape)}, but has {list(found)}")
    if given.dtype != dtype and dtype.kind != "f":
        with np.errstate(invalid="ignore"):
            lost = given[given.astype(dtype) != given]
        if lost.size:
            raise BadInput(f"{name} should be {dtype}, but holds {lost[0]}")
    return given.reshape(rows + shape)


def bounds_of(space: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The lowest and highest value of each element of a space that is not nested."""
    match spaces.kind_of(space):
        case "Box":
            return np.asarray(space.low, np.float64), np.asarray(space.high, np.float64)
        case "MultiBinary":
            return np.zeros(space.shape), np.ones(space.shape)
    counts = np.asarray(space.nvec if spaces.kind_of(space) == "MultiDiscrete" else space.n)
    low = np.asarray(np.zeros(counts.shape) + getattr(space, "start", 0))
    return low, np.asarray(low + counts - 1)


def _leaf(name: str, space: Any, low: NDArray[Any], high: NDArray[Any]) -> Leaf:
    shape = low.shape
    dtype = np.dtype(space.dtype)
    if spaces.kind_of(space) in ("Discrete", "MultiDiscrete"):
        counts = (high - low + 1).ravel()
        if counts.sum() > _MOST_CLASSES:
            raise BadInput(f"{name} has {counts.sum():,.0f} classes; give it as a Box")
        classes = tuple(zip(map(int, low.ravel()), map(int, counts), strict=True))
        return Leaf(shape=shape, dtype="int64", kind="classes", classes=classes)
    kind: Literal["pixels", "unit", "real"]
    if dtype == np.uint8 and high.max() == 255 and len(shape) > 1:
        kind = "pixels"
    elif max(np.abs(low).max(), np.abs(high).max()) <= 2:
        kind = "unit"
    else:
        kind = "real"
    return Leaf(
        shape=shape,
        dtype="float32" if dtype.kind == "f" else dtype.name,
        kind=kind,
        planes_last=len(shape) == 3 and shape[0] >= min(shape[1:]),
    )
