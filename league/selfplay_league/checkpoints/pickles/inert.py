"""What stands for code in a pickle that we have read. Nothing here can be run."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Named:
    """A class or a function that the pickle names. It was never imported."""

    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(eq=False, repr=False)
class Call:
    """A call that was never made, or an instance that was never built. It may contain itself."""

    maker: "Named | Call"
    args: tuple[Any, ...]
    state: Any = None
    """An instance's attributes: nearly always a dict."""
    keywords: dict[Any, Any] = field(default_factory=dict)
    items: list[Any] = field(default_factory=list)
    """What a subclass of list or set holds."""
    entries: dict[Any, Any] = field(default_factory=dict)
    """What a subclass of dict holds."""

    def __repr__(self) -> str:
        return f"{self.maker}(...)" if isinstance(self.maker, Named) else "(...)(...)"
