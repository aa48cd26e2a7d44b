"""Opening and closing jobs, and which of them a worker may take."""

import random
from collections.abc import Sequence
from typing import get_args

from sqlalchemy import ColumnElement, and_, exists, or_, select
from sqlalchemy.orm import Session, aliased

from selfplay_api.services.jobs import invitations
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.store.columns import now
from selfplay_api.store.database import wake, wake_scheduler
from selfplay_api.store.tables import FileRow, JobRow, LeagueRow, PlayerRow
from selfplay_api.store.tables.jobs import Blocks
from selfplay_league.core.libraries import library_of
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.wire.fleet import queue_name
from selfplay_league.wire.jobs import OPEN_STATES, AnyRequest, JobState, WorkKind

_MOST_NOTES = 20

LEASED = and_(JobRow.state == "running", JobRow.lease_ends_at.is_not(None))

Earlier = aliased(JobRow)

# The earlier jobs that must end before a job may be claimed.
GOES_FIRST = and_(
    Earlier.league_id == JobRow.league_id,
    Earlier.id < JobRow.id,
    Earlier.state.in_(OPEN_STATES),
    Earlier.blocks.in_(get_args(Blocks)),  # lets the index pass over a backlog that blocks nothing
    or_(
        Earlier.blocks == "all",
        and_(
            Earlier.blocks == "awaiting uploads",
            Earlier.awaited_file.is_(None),  # one lost upload must not hold up its league
            JobRow.awaits_uploads,
        ),
        and_(
            Earlier.blocks == "same kind and player",
            Earlier.kind == JobRow.kind,
            Earlier.player_id == JobRow.player_id,
        ),
    ),
)

Awaited = aliased(JobRow)
_Member = aliased(PlayerRow)

# The train jobs of a population's members that have yet to enter a contest, which waits for them.
# One that waits for a damaged file must not hold up the others.
YET_TO_ENTER = and_(
    Awaited.state.in_(OPEN_STATES),
    Awaited.kind == "train",
    Awaited.league_id == JobRow.league_id,
    Awaited.role == JobRow.role,
    Awaited.awaited_file.is_(None),
    exists()
    .where(_Member.id == Awaited.player_id, _Member.tuned.is_not(None))
    .where(_Member.contest_id.is_distinct_from(JobRow.id))
    .correlate(Awaited, JobRow),
)
_HAS_ENTERED = (_Member.id == JobRow.player_id) & _Member.contest_id.is_not(None)

CLAIMABLE: ColumnElement[bool] = and_(
    JobRow.state.in_(OPEN_STATES),
    JobRow.lease_ends_at.is_(None),
    ~exists().where(GOES_FIRST),
    or_(JobRow.kind != "train", ~exists().where(_HAS_ENTERED).correlate(JobRow)),
    or_(
        JobRow.kind != "contest",
        JobRow.state == "running",
        ~exists().where(YET_TO_ENTER).correlate(JobRow),
    ),
    ~exists().where(LeagueRow.id == JobRow.league_id, LeagueRow.paused).correlate(JobRow),
    ~exists()
    .where(FileRow.digest == JobRow.awaited_file, FileRow.damage.is_not(None))
    .correlate(JobRow),
)


def queue_for(job: JobRow, kind: WorkKind) -> str:
    league = job.league
    settings = league.settings.of_learner(job.player.name) if job.player else league.settings
    gpu = kind == "train" and settings.training.needs_gpu
    confined = kind != "describe" and league.settings.submissions.source
    library = library_of(league.game or "")
    generation = 2 if job.newer_needs or kind == "play" else 1
    return queue_name(kind, library, league.plugin, gpu, confined, generation)


def enqueue(
    session: Session,
    league: LeagueRow,
    kind: Kind,
    *,
    role: str = "",
    player: PlayerRow | None = None,
    request: AnyRequest | None = None,
    awaits_uploads: bool = False,
    background: bool = False,
    newer_needs: Sequence[str] = (),
) -> JobRow:
    """The row is the outbox: the scheduler announces the job once it has been committed."""
    seed = request.seed if request else None
    job = JobRow(
        league=league,
        kind=kind.name,
        blocks=kind.blocks,
        role=role,
        player=player,
        request=request,
        awaits_uploads=awaits_uploads,
        background=background,
        newer_needs=list(newer_needs),
        seed=new_seed(random.SystemRandom()) if seed is None else seed,
    )
    store(job, kind)
    session.add(job)
    session.flush()
    wake_scheduler(session)
    return job


def store(job: JobRow, kind: Kind) -> None:
    """Write the job's state, and the columns that follow from it."""
    job.kind_state = kind.model_dump(mode="json")
    job.subject_id = kind.subject()
    job.queue = queue_for(job, kind.work())


def keep_for_newer(job: JobRow, kind: Kind, needs: list[str]) -> None:
    """If it has any such needs, the workers of release 0.1.0 hear no more of the job."""
    if needs:
        job.newer_needs = needs
        job.queue = queue_for(job, kind.work())


def release(session: Session, job: JobRow, delay: float = 0) -> None:
    """End the attempt, and let the job wait for a worker again."""
    job.lease_ends_at = None
    job.order = None
    job.announced_at = None
    job.detour = None
    invitations.set_group(session, job, None)
    job.progress = job.saved
    job.ready_at = now() + delay
    wake_scheduler(session)


def close(session: Session, job: JobRow, state: JobState, error: str | None = None) -> None:
    release(session, job)
    job.state = state
    job.error = error
    job.finished_at = now()
    session.flush()
    wake(session, end_of(job.id))


def reconsider_waits(session: Session, league: LeagueRow) -> None:
    """Its jobs that wait for a damaged file may no longer need that one."""
    for job in open_jobs(session, JobRow.league_id == league.id, JobRow.awaited_file.is_not(None)):
        job.awaited_file = None
        release(session, job)


def note(job: JobRow, text: str) -> None:
    """Tell its user of a fault that it has met."""
    if text not in job.notes:
        job.notes = [*job.notes, text][-_MOST_NOTES:]


def end_of(id: int) -> str:
    """The topic on which to wait for a job to end."""
    return f"job {id} has ended"


def open_jobs(session: Session, *conditions: ColumnElement[bool]) -> list[JobRow]:
    query = select(JobRow).where(JobRow.state.in_(OPEN_STATES), *conditions)
    return list(session.scalars(query.order_by(JobRow.id)))
