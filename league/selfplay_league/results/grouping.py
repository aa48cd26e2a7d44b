"""Which of millions of rows belong together, in arrays and not in a dict of lists."""

import hashlib
import itertools
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from selfplay_league.ratings.arrays import Ints

_KEY_BYTES = 16  # of a hash that stands for its text, so that no two texts share one


def firsts_alike(keys: Iterable[str | None]) -> Ints:
    """For each key, the index of the first that equals it. None equals no other."""
    hashes = bytearray()
    starts = array("q")  # of the runs of equal keys
    named = bytearray()
    count = 0
    previous = None
    for key in keys:
        if key is None or key != previous:
            starts.append(count)
            named.append(key is not None)
        if key is not None and key != previous:
            hashes += hashlib.blake2b(key.encode(), digest_size=_KEY_BYTES).digest()
        previous = key
        count += 1
    firsts = np.array(starts, np.int64)  # [runs]
    lengths = np.diff(firsts, append=count)
    has_key = np.frombuffer(named, np.bool_)
    _, first_run, kind = np.unique(
        np.frombuffer(hashes, f"S{_KEY_BYTES}"), return_index=True, return_inverse=True
    )
    firsts[has_key] = firsts[has_key][first_run[kind]]
    return np.repeat(firsts, lengths)


class RowGroups:
    """Lists of rows' indexes, to be gone through any number of times."""

    def __init__(self, groups: Iterable[Iterable[int]]) -> None:
        self._rows = array("I")
        self._ends = array("I", [0])
        for group in groups:
            self._rows.extend(group)
            self._ends.append(len(self._rows))

    @classmethod
    def by_key(cls, keys: Iterable[str]) -> "RowGroups":
        """In the order of their first rows."""
        firsts = firsts_alike(keys)
        rows = map(int, np.argsort(firsts, kind="stable"))
        sizes = np.bincount(firsts)
        return cls(itertools.islice(rows, size) for size in sizes[sizes > 0])

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __iter__(self) -> Iterator[list[int]]:
        return (self._rows[start:end].tolist() for start, end in itertools.pairwise(self._ends))
