"""Named arrays as the body of a frame, on their way to the child."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Entry = tuple[str, str, tuple[int, ...], int]  # name, dtype, shape, and bytes sent of each row

_WORTH_TRIMMING = 1024  # bytes; a smaller array is quicker to send than to search


def pack(arrays: Mapping[str, NDArray[Any]]) -> tuple[list[Entry], bytes]:
    """Zeros that end every row are left off. Padded tables, like a market, are mostly those."""
    entries = []
    parts = []
    for name, array in arrays.items():
        rows = _byte_rows(np.asarray(array, order="C"))
        sent = rows.shape[1]
        if rows.size >= _WORTH_TRIMMING:
            used = np.flatnonzero(np.bitwise_or.reduce(rows, axis=0))
            sent = int(used[-1]) + 1 if len(used) else 0
        entries.append((name, array.dtype.str, array.shape, sent))
        parts.append(rows[:, :sent].tobytes())
    return entries, b"".join(parts)


def unpack(entries: Sequence[Entry], body: bytes) -> Arrays:
    arrays = {}
    start = 0
    for name, dtype, shape, sent in entries:
        arrays[name] = np.zeros(shape, dtype)
        rows = _byte_rows(arrays[name])[:, :sent]
        rows[:] = np.frombuffer(body, np.uint8, rows.size, start).reshape(rows.shape)
        start += rows.size
    return arrays


def _byte_rows(array: NDArray[Any]) -> NDArray[np.uint8]:
    rows = len(array) if array.ndim else 1
    return (
        array.reshape(-1).view(np.uint8).reshape(rows, array.itemsize * math.prod(array.shape[1:]))
    )
