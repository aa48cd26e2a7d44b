"""The jobs that have played matches again, to be watched."""

from sqlalchemy import JSON, Select, select, type_coerce
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, LeagueRow, MatchRow, SnapshotRow
from selfplay_league.wire.jobs import OPEN_STATES, Replay

_MATCH = type_coerce(JobRow.request, JSON)["match"].as_integer()
_FILM = type_coerce(JobRow.result, JSON)["film"].as_string()


def of_match(session: Session, league: LeagueRow, match: int) -> JobRow | None:
    """One that has the film, or else one that soon will, or else the last that was tried."""
    query = select(JobRow).filter_by(league_id=league.id, kind="replay").where(match == _MATCH)
    best_first = (_FILM.is_(None), JobRow.state.not_in(OPEN_STATES), JobRow.id.desc())
    return session.scalar(query.order_by(*best_first).limit(1))


def film_of(job: JobRow | None) -> str | None:
    return job.result.film if job and isinstance(job.result, Replay) else None


def filmed(league: LeagueRow) -> Select[int]:
    """The ids of the matches that can be watched now."""
    own = (JobRow.league_id == league.id, JobRow.kind == "replay")
    return select(_MATCH).where(*own, _FILM.is_not(None), _MATCH.is_not(None))


def why_no_replay(session: Session, match: MatchRow) -> str | None:
    """Why it cannot be played again, if it cannot."""
    if match.seed is None or not match.round.league.game:
        return "This match was played elsewhere, so only its scores are here."
    for id in dict.fromkeys(match.lineup):
        snapshot = session.get_one(SnapshotRow, id)
        if snapshot.player.kind != "bot" and not (snapshot.digest and snapshot.keeps_files):
            return f"The checkpoint of {snapshot.name} is no longer kept."
    return None
