"""A worker loads a new league's game, and says what it looks like."""

from contextlib import suppress

from sqlalchemy import update
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.leagues import leagues, players, snapshots
from selfplay_api.store.tables import JobRow, PlayerRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.progress import Progress
from selfplay_league.wire.work import Described, DescribeOrder


def order(session: Session, job: JobRow) -> DescribeOrder:
    return DescribeOrder(**leagues.for_order(job.league))


def apply(session: Session, job: JobRow, order: DescribeOrder, outcome: Described) -> Progress:
    league, spec = job.league, outcome.spec
    if spec.embedding:  # a curriculum may have come since the order went out
        spec = spec.model_copy(update={"embedding": leagues.embedding(league)})
    league.state, league.spec = "ready", spec

    # What was sent while the league was pending can now be given its role, or be refused.
    for waiting in _others(session, job):
        if waiting.kind == "evaluate" and not waiting.role:
            continue
        try:
            waiting.role = spec.role(waiting.role).name
        except BadInput as error:
            _refuse(session, waiting, str(error))
        else:
            if waiting.player:
                waiting.player.role = waiting.role
    if len(spec.roles) == 1:
        unplaced = update(PlayerRow).filter_by(league_id=league.id, role="")
        session.execute(unplaced.values(role=spec.roles[0].name))

    for role in spec.roles:
        for name in role.bots:
            with suppress(Conflict):  # an early upload has taken a plugin's bot's name
                bot = players.named(session, league, role.name, name, "bot")
                snapshots.activate(session, snapshots.add(session, league, bot))
    return Progress(fraction=1)


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    job.league.state, job.league.reason = "rejected", reason
    for waiting in _others(session, job):
        _refuse(session, waiting, f"the league was rejected: {reason}")


def _others(session: Session, job: JobRow) -> list[JobRow]:
    return queueing.open_jobs(session, JobRow.league_id == job.league_id, JobRow.id != job.id)


def _refuse(session: Session, job: JobRow, reason: str) -> None:
    queueing.close(session, job, "failed", reason)
    if job.snapshot:
        snapshots.reject(job.snapshot, reason, file_at_fault=False)
