"""Setting aside a worker that fails what others pass, and letting it come back."""

import math
from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now
from selfplay_api.store.tables import JobRow, StrikeRow

MOST_STRIKES = 3
_FIRST_REST_SECONDS = 600
_COUNTED_SECONDS = 86_400

_COUNTED = (
    select(StrikeRow, now() - StrikeRow.created_at)
    .where(StrikeRow.created_at > now() - _COUNTED_SECONDS)
    .order_by(StrikeRow.id)
)
_FORGIVE = (
    delete(StrikeRow)
    .filter_by(worker=bindparam("worker"), league=bindparam("league"), queue=bindparam("queue"))
    .execution_options(synchronize_session=False)
)


@dataclass(frozen=True)
class Conduct:
    """One worker's strikes, oldest first."""

    strikes: tuple[StrikeRow, ...] = ()
    seconds_since_last: float = 0

    @property
    def seconds_to_rest(self) -> float:
        """The rest doubles with each strike past the one that began it."""
        extra = len(self.strikes) - MOST_STRIKES
        if extra < 0:
            return 0
        rest = min(_FIRST_REST_SECONDS * 2.0 ** min(extra, 16), _COUNTED_SECONDS)
        return max(0, rest - self.seconds_since_last)

    def is_kept_from(self, job: JobRow) -> bool:
        """Only from queues on which it has failed: one stale plugin says nothing of the rest."""
        return self.seconds_to_rest > 0 and any(each.queue == job.queue for each in self.strikes)

    def is_suspect_in(self, job: JobRow) -> bool:
        """Whether it was set aside for such jobs of this league, and has passed none since."""
        like_it = (job.league.name, job.queue)
        struck = any((each.league, each.queue) == like_it for each in self.strikes)
        return struck and len(self.strikes) >= MOST_STRIKES

    @property
    def why_set_aside(self) -> str | None:
        if not self.seconds_to_rest:
            return None
        queues = ", ".join(sorted({each.queue for each in self.strikes}))
        return (
            f"it keeps failing what others pass, so it is kept from {queues} for "
            f"{math.ceil(self.seconds_to_rest / 60)} min, or until it is restarted; "
            f"last, {self.strikes[-1].reason}"
        )


def conduct(session: Session) -> defaultdict[str, Conduct]:
    """By worker."""
    found = defaultdict[str, Conduct](Conduct)
    for strike, age in session.execute(_COUNTED):
        found[strike.worker] = Conduct((*found[strike.worker].strikes, strike), age)
    return found


def add(session: Session, worker: str, job: JobRow, reason: str) -> None:
    session.add(StrikeRow(worker=worker, league=job.league.name, queue=job.queue, reason=reason))


def forgive(session: Session, worker: str, job: JobRow) -> None:
    """It has passed a part like those that it failed."""
    session.execute(_FORGIVE, {"worker": worker, "league": job.league.name, "queue": job.queue})


def forget(session: Session, worker: str) -> None:
    session.execute(delete(StrikeRow).filter_by(worker=worker))


def forget_old(session: Session) -> None:
    session.execute(delete(StrikeRow).where(StrikeRow.created_at <= now() - _COUNTED_SECONDS))
