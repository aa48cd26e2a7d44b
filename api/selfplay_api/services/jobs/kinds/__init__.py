"""What each kind of job asks of a worker, and what its outcome changes."""

from typing import Any, Protocol

from sqlalchemy.orm import Session

from selfplay_api.services.jobs.kinds import admit, describe, evaluate, exploit, gate, replay, train
from selfplay_api.store.tables import JobRow
from selfplay_league.core.progress import Progress
from selfplay_league.wire.jobs import JobKind
from selfplay_league.wire.work import Order


class Kind(Protocol):
    def order(self, session: Session, job: JobRow) -> Order:
        """The job's next part. `BadInput` fails the job."""

    def apply(self, session: Session, job: JobRow, order: Any, outcome: Any) -> Progress:
        """Take in the outcome of that order, and say how far the job now is."""

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        """The job has failed or was cancelled."""


KINDS: dict[JobKind, Kind] = {
    "describe": describe,
    "admit": admit,
    "train": train,
    "evaluate": evaluate,
    "replay": replay,
    "gate": gate,
    "exploit": exploit,
}
