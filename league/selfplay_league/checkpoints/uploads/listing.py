"""Quoting a file's own names in a message, however many and however long they are."""

from collections.abc import Iterable


def listed(things: Iterable[object], most: int = 5) -> str:
    names = [f"{thing!s:.80}" for thing in things]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
