"""Running a league's learners, pausing them, and changing its settings as it runs."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import jobs, queueing, registry
from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import fits
from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow
from selfplay_league.core.errors import BadInput, Conflict
from selfplay_league.core.names import DEFAULT_LEARNER, unknown
from selfplay_league.core.presets import overlaid, with_preset_of
from selfplay_league.core.records import parse
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.jobs import TrainRequest
from selfplay_league.wire.leagues import LeagueChange, LeagueRequest
from selfplay_league.wire.training import RunRequest


def run(session: Session, name: str, request: RunRequest) -> list[JobRow]:
    """A train job for each learner, in each of its roles."""
    league = leagues.lock_usable(session, name)
    if not league.spec:
        raise Conflict(f"{name} is pending; its roles are known once a worker has described it")
    learners = {name: each.role for name, each in league.settings.learners.items()}
    started: list[JobRow] = []
    for player, only in (learners or {DEFAULT_LEARNER: None}).items():
        for role in [league.spec.role(only)] if only else league.spec.roles:
            seed = None if request.seed is None else (request.seed + len(started)) % 2**53
            fields: dict[str, Any] = dict(request) | {
                "player": player,
                "role": role.name,
                "seed": seed,
            }
            started.append(jobs.start(session, name, TrainRequest(**fields)))
    return started


def change(session: Session, name: str, asked: LeagueChange) -> LeagueRow:
    league = leagues.lock(session, leagues.find(session, name).id)
    league.public = league.public if asked.public is None else asked.public
    league.paused = league.paused if asked.paused is None else asked.paused
    if asked.settings:
        _retune(session, league, asked.settings)
    for job in queueing.open_jobs(session, JobRow.league_id == league.id):
        job.queue = queueing.queue_for(league, registry.kind_of(job).work())
        if job.lease_ends_at is None:  # a worker may have been turned away from it
            queueing.release(session, job)
    return league


def _retune(session: Session, league: LeagueRow, changes: dict[str, Any]) -> None:
    """Parts that are under way finish as they began."""
    was = league.settings
    under = was.model_dump()
    changes = dict(changes)
    if "preset" in changes:
        asked = {"name": league.name, "game": league.game, "preset": changes.pop("preset")}
        under = with_preset_of(parse(LeagueRequest, asked, "settings").model_dump(), under)
    new = parse(LeagueSettings, overlaid(under, changes), "settings")
    whole = {"name": league.name, "game": league.game, "plugin": league.plugin}
    parse(LeagueRequest, new.model_dump() | whole, "settings")
    if new.play != was.play or new.rating.mode != was.rating.mode:
        raise BadInput("[play] and rating.mode say what the ratings mean; make a new league")
    uploads = select(SnapshotRow.name).filter_by(league_id=league.id, state="active")
    if was.submissions.source > new.submissions.source and (
        source := session.scalar(uploads.filter_by(is_source=True).limit(1))
    ):
        raise Conflict(f"{source} is source; retire it before the league stops allowing that")
    names = list(session.scalars(select(SnapshotRow.name).filter_by(league_id=league.id)))
    if new.rating.anchor not in (was.rating.anchor, None, "mean", *names):
        raise BadInput(f"rating.anchor: {unknown('snapshot', new.rating.anchor or '', names)}")
    league.settings = new
    for role in fits.roles(session, league) if new.rating.anchor != was.rating.anchor else ():
        fits.outdate(session, league.id, role)
