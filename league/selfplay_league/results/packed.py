"""Long sequences kept compressed, since as Python objects a match takes a kilobyte."""

import heapq
import itertools
import marshal
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

Item = TypeVar("Item")

BLOCK_ITEMS = 1024
_SORTED_AT_ONCE = 64  # blocks


class Packed(Sequence[Item]):
    """Quick to read in order, and slow to jump about in. Its last items are left as they are.

    Items are made of plain tuples, lists, dicts, text and numbers, unless a subclass converts them.
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._blocks: list[bytes] = []
        self._tail: list[Item] = []
        self._open_number = -1
        self._open_block: list[Item] = []
        for item in items:
            self.append(item)

    def _to_plain(self, items: list[Item]) -> list[Any]:
        return items

    def _from_plain(self, plain: list[Any]) -> list[Item]:
        return plain

    def append(self, item: Item) -> None:
        self._tail.append(item)
        if len(self._tail) == BLOCK_ITEMS:
            self._blocks.append(zlib.compress(marshal.dumps(self._to_plain(self._tail)), 1))
            self._tail = []

    def _block(self, number: int) -> list[Item]:
        if number == len(self._blocks):
            return self._tail
        if number != self._open_number:
            plain = marshal.loads(zlib.decompress(self._blocks[number]))
            self._open_block = self._from_plain(plain)
            self._open_number = number
        return self._open_block

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK_ITEMS + len(self._tail)

    def __iter__(self) -> Iterator[Item]:
        return itertools.chain.from_iterable(map(self._block, range(len(self._blocks) + 1)))

    @overload
    def __getitem__(self, index: int) -> Item: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...

    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return _Selection(self, range(len(self))[index])
        number, place = divmod(index if index >= 0 else index + len(self), BLOCK_ITEMS)
        if not 0 <= number <= len(self._blocks):
            raise IndexError(index)
        return self._block(number)[place]


class _Selection(Sequence[Item]):
    """A slice that unpacks nothing until it is read."""

    def __init__(self, items: Sequence[Item], indexes: range) -> None:
        self._items = items
        self._indexes = indexes

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Selection(self._items, self._indexes[index])
        return self._items[self._indexes[index]]


def merge_sorted(items: Iterable[Any]) -> Iterator[Any]:
    """As `sorted`, with only one run of the items unpacked at a time."""
    left = iter(items)
    runs = []
    while run := sorted(itertools.islice(left, _SORTED_AT_ONCE * BLOCK_ITEMS)):
        runs.append(Packed(run))
    return heapq.merge(*runs)
