"""A worker loads a new league's game, and says what it looks like."""

from contextlib import suppress

from sqlalchemy import update
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import jobs, queueing, registry
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import activation, leagues, players, snapshots
from selfplay_api.store.tables import JobRow, PlayerRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.progress import Progress
from selfplay_league.core.spec import GameSpec
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import Described, DescribeOrder


class DescribeJob(Kind):
    name = "describe"
    blocks = "all"

    def if_cancelled(self) -> str:
        return "The league is rejected, and all of its other open jobs fail."

    def work(self) -> WorkKind:
        return "describe"

    def order(self, session: Session, job: JobRow) -> DescribeOrder:
        return DescribeOrder(**leagues.for_order(job.league))

    def apply(
        self, session: Session, job: JobRow, order: DescribeOrder, outcome: Described
    ) -> Progress:
        league = job.league
        spec = outcome.spec
        if spec.embedding:  # a curriculum may have come since the order went out
            spec = spec.model_copy(update={"embedding": leagues.embedding(league)})
        league.state = "ready"
        league.spec = spec

        for waiting in _others(session, job):
            _give_role(session, waiting, spec)
        if len(spec.roles) == 1:
            unplaced = update(PlayerRow).filter_by(league_id=league.id, role="")
            session.execute(unplaced.values(role=spec.roles[0].name))

        for role in spec.roles:
            for name in role.bots:
                with suppress(Conflict):  # an early upload has taken a plugin's bot's name
                    bot = players.named(session, league, role.name, name, "bot")
                    activation.activate(session, snapshots.add(session, league, bot))
        return Progress(fraction=1)

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        job.league.state = "rejected"
        job.league.reason = reason
        for waiting in _others(session, job):
            jobs.give_up(session, waiting, "failed", f"the league was rejected: {reason}")


def _others(session: Session, job: JobRow) -> list[JobRow]:
    return queueing.open_jobs(session, JobRow.league_id == job.league_id, JobRow.id != job.id)


def _give_role(session: Session, job: JobRow, spec: GameSpec) -> None:
    """What was sent while the league was pending is given its role, or is refused."""
    if not job.role and registry.kind_of(job).spans_roles:
        return
    try:
        job.role = spec.role(job.role).name
    except BadInput as error:
        jobs.give_up(session, job, "failed", str(error))
    else:
        if job.player:
            job.player.role = job.role
