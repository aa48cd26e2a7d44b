"""Errors whose message is written for the user and needs no traceback."""


class SelfplayError(Exception):
    """Says what was wrong, where, and what to do."""


class BadInput(SelfplayError):
    """A name, setting, game or file that cannot work. Trying again would not help."""


class TooLarge(BadInput):
    """A body past its size limit."""


class NotFound(SelfplayError):
    """No such league, player, snapshot, job or file."""


class Conflict(SelfplayError):
    """The request is sound, but the thing that it names is in the wrong state."""


class Unauthorized(SelfplayError):
    """The token is missing or not known."""


class Forbidden(SelfplayError):
    """The token is known, but may not do this."""


class Throttled(SelfplayError):
    """Past a request rate or a quota. Trying again after `seconds` will help."""

    def __init__(self, message: str, seconds: float = 1) -> None:
        super().__init__(message)
        self.seconds = seconds


class Unavailable(SelfplayError):
    """The server, its database or its file store is out of order. Trying again may help."""


class PolicyFault(BadInput):
    """One policy cannot play. `policy` is its key in the lineup."""

    def __init__(self, message: str, policy: int, printed: str = "") -> None:
        super().__init__(message)
        self.policy = policy
        self.printed = printed  # by its source, and for its owner alone


class GameFault(BadInput):
    """The game or a plugin misbehaved, through no fault of any snapshot."""
