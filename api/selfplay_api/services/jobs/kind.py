"""What every kind of job provides."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, LeagueRow
from selfplay_api.store.tables.jobs import Blocks, StoredKind
from selfplay_league.core.progress import Progress
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import Order


class Kind(BaseModel):
    """A subclass's fields are a job's state, and its methods are the job's rules.

    The fields are stored after each call of `order`, `apply` and `abandon`, so these may assign to
    them. Stored jobs outlive a release: a new field needs a default, or else a migration.
    """

    name: ClassVar[StoredKind]
    blocks: ClassVar[Blocks | None] = None
    """Which of its league's later jobs wait for its end."""
    spans_roles: ClassVar[bool] = False
    """Whether a job that names no role is for every role, and not for the game's only one."""
    sealed: ClassVar[bool] = False
    """Whether what happens in it is secret. It is then shown with no seed, no notes and no cause of
    failure, and only admins may read its log."""

    @classmethod
    def start(cls, session: Session, league: LeagueRow, request: Any) -> JobRow:
        """Check a user's request, and enqueue its job. For kinds that have a request."""
        raise NotImplementedError(f"{cls.name} jobs are started by the service")

    @abstractmethod
    def work(self) -> WorkKind:
        """What its next part asks of a worker, which decides its queue.

        If `order` changes the answer, that order is dropped and the job waits in the other queue.
        """

    @abstractmethod
    def order(self, session: Session, job: JobRow) -> Order | None:
        """Its next part, or None if nothing is left to do. `BadInput` or `NotFound` fails it."""

    @abstractmethod
    def apply(self, session: Session, job: JobRow, order: Any, outcome: Any) -> Progress:
        """Take in the outcome of that order, and say how far the job is. At 1 it has succeeded."""

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        """The job has failed or was cancelled. What its finished parts saved stays."""

    def if_cancelled(self) -> str:
        """What `abandon` would bring about, in sentences for the admin who is about to cancel."""
        return "What it has saved so far stays, and its work since then is lost."

    def sealed_error(self, job: JobRow) -> str:
        """What a sealed job shows in place of the cause of its failure."""
        return "an admin can see why"

    def subject(self) -> int | None:
        """The snapshot that the job is shown with, and that it cannot go on without."""
        return None
