"""Grouping and summing long arrays, quickly and whatever their order."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]  # places in a long array, at half the memory
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

_GRID = 2.0**26


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them."""
    if not len(keys):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    low = int(keys.min())
    span = int(keys.max()) - low
    if span < 8 * len(keys):
        # Close keys need a table and no sort.
        offsets = np.subtract(keys, low, dtype=np.int64)
        present = np.zeros(span + 1, bool)
        present[offsets] = True
        distinct = np.flatnonzero(present)
        if len(distinct) == len(present):
            return distinct + low, offsets
        places = np.empty(span + 1, np.int64)
        places[distinct] = np.arange(len(distinct))
        return distinct + low, places[offsets]
    return np.unique(keys.astype(np.int64, copy=False), return_inverse=True)


def run_starts(keys: Ints | Rows) -> Ints:
    """Where each run of equal keys begins."""
    begins = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def sums(groups: Ints | Rows, values: Floats | Bools, size: int) -> Floats:
    """The sum of the values in each of `size` groups."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def quantised(values: Floats) -> Floats:
    """Round to about 1e-8. Sums of such values are exact up to 1e8, so their order is moot."""
    return np.rint(values * _GRID) / _GRID
