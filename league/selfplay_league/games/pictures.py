"""What a match looks like at one moment, for people to watch."""

from typing import Literal, NamedTuple, Protocol, runtime_checkable

from pydantic import JsonValue


class Picture(NamedTuple):
    kind: Literal["board", "text", "image", "map"]
    view: JsonValue
    caption: str = ""  # the moves that led to it
    backdrop: JsonValue = None  # what stays the same all match; only the first picture's is kept


@runtime_checkable
class Pictured(Protocol):
    """An arena that can be watched, if it was made for a replay."""

    def picture(self) -> Picture:
        """Of its first copy. It is asked after the reset, and then after some of the steps."""
