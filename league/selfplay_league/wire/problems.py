"""Errors as HTTP statuses and `application/problem+json`, in both directions."""

from selfplay_league.core import errors
from selfplay_league.core.records import Record

MEDIA_TYPE = "application/problem+json"

_ERRORS: dict[int, type[errors.SelfplayError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.BadInput,
    429: errors.Throttled,
    503: errors.Unavailable,
}
_TRY_AGAIN = (408, 425)  # "request timeout" and "too early" find no fault with the request


class Problem(Record):
    title: str
    status: int
    detail: str


def status_of(error: errors.SelfplayError) -> int:
    return next(status for status, kind in _ERRORS.items() if isinstance(error, kind))


def error_for(status: int, detail: str) -> errors.SelfplayError:
    may_pass = status >= 500 or status in _TRY_AGAIN
    return _ERRORS.get(status, errors.Unavailable if may_pass else errors.BadInput)(detail)
