"""The answers that were used last, within a bound on their bytes."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, Protocol, TypeVar

_OVERHEAD_BYTES = 2**16  # for a key, whose address may be that long, and an answer's other fields


class _HasBody(Protocol):
    @property
    def body(self) -> bytes: ...


Answer = TypeVar("Answer", bound=_HasBody)


class AnswerCache(Generic[Answer]):
    """For one thread."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._answers = OrderedDict[Hashable, Answer]()

    def get(self, key: Hashable) -> Answer | None:
        if key in self._answers:
            self._answers.move_to_end(key)
        return self._answers.get(key)

    def put(self, key: Hashable, answer: Answer) -> None:
        if key in self._answers:
            self._drop(key)
        self._answers[key] = answer
        self._bytes += _size(answer)
        while self._bytes > self._most_bytes:
            self._drop(next(iter(self._answers)))

    def _drop(self, key: Hashable) -> None:
        self._bytes -= _size(self._answers.pop(key))


def _size(answer: _HasBody) -> int:
    return len(answer.body) + _OVERHEAD_BYTES
