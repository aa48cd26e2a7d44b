"""The public names of `core.errors`."""

from selfplay_league.core.errors import (
    BadInput,
    Conflict,
    Forbidden,
    GameFault,
    NotFound,
    PolicyFault,
    SelfplayError,
    Throttled,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "BadInput",
    "Conflict",
    "Forbidden",
    "GameFault",
    "NotFound",
    "PolicyFault",
    "SelfplayError",
    "Throttled",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]
