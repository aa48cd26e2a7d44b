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


class Problem(Record):
    title: str
    status: int
    detail: str


def status_of(error: errors.SelfplayError) -> int:
    return next(status for status, kind in _ERRORS.items() if isinstance(error, kind))


def error_for(status: int, detail: str) -> errors.SelfplayError:
    return _ERRORS.get(status, errors.Unavailable if status >= 500 else errors.BadInput)(detail)
