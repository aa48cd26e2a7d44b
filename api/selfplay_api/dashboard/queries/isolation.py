"""On a page of many leagues, one whose data cannot be read must not hide the others."""

import logging
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.orm import Session

Found = TypeVar("Found")

log = logging.getLogger(__name__)


def unless_broken(session: Session, what: str, read: Callable[[], Found]) -> Found | None:
    """What `read` gives, or None once its error is in the log."""
    try:
        with session.begin_nested():  # or on Postgres, a failed query would end the transaction
            return read()
    except Exception:
        log.exception("cannot read %s", what)
        return None
