"""A replay buffer as a few bytes, since it is saved with the learner after every part.

Most of what a board game shows is 0 or 1, and takes a bit here: a position of connect four is 42
bytes in all, where it has 530 in memory. Compression would take longer than the save itself.
"""

import io
import math
from collections.abc import Sequence

import numpy as np

from selfplay_league.training.replay.buffer import Columns


def pack(columns: Columns, most_bytes: int) -> bytes:
    """As many of the newest rows as fit, each exactly as it is."""
    rows = {}
    forms = {}
    for name, column in columns.items():
        flat = column.reshape(len(column), math.prod(column.shape[1:]))
        ones = flat == 1
        is_bit = (ones | (flat == 0)).all(axis=0)
        rows[f"{name}/bits"] = np.packbits(ones, axis=1)
        rows[f"{name}/others"] = flat[:, ~is_bit]
        forms[f"{name}/is_bit"] = is_bit.reshape(column.shape[1:])
    row_bytes = sum(array.shape[1] * array.itemsize for array in rows.values())
    newest = slice(-max(1, most_bytes // row_bytes), None)
    file = io.BytesIO()
    kept = {name: array[newest] for name, array in rows.items()}
    np.savez(file, allow_pickle=False, **forms, **kept)
    return file.getvalue()


def deal(packs: Sequence[bytes], rank: int, count: int) -> Columns:
    """One of `count` equal shares of all the packs' rows, oldest first."""
    shares = [_unpack(data, slice(rank, None, count)) for data in packs]
    ages = np.concatenate([np.arange(-len(share["value"]), 0) for share in shares])
    order = np.argsort(ages, kind="stable")
    return {name: np.concatenate([share[name] for share in shares])[order] for name in shares[0]}


def _unpack(data: bytes, rows: slice) -> Columns:
    columns = {}
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        for name in {key.rpartition("/")[0] for key in arrays}:
            is_bit = arrays[f"{name}/is_bit"]
            others = arrays[f"{name}/others"][rows]
            bits = np.unpackbits(arrays[f"{name}/bits"][rows], axis=1, count=is_bit.size)
            flat = bits.astype(others.dtype)
            flat[:, ~is_bit.ravel()] = others
            columns[name] = flat.reshape(len(flat), *is_bit.shape)
    return columns
