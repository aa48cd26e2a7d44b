"""Playing a match on record again, once, for an admin or one of its entrants to watch."""

from sqlalchemy.orm import Session

from selfplay_api.services.competition import allowance
from selfplay_api.services.jobs import jobs
from selfplay_api.services.jobs.kinds import replay
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow, MatchRow, PlayerRow, SnapshotRow, TokenRow
from selfplay_league.core.errors import Conflict, Forbidden, NotFound
from selfplay_league.wire.entrants import OwnReplay
from selfplay_league.wire.jobs import OPEN_STATES, Replay, ReplayRequest


def why_no_replay(session: Session, match: MatchRow) -> str | None:
    """Why it cannot be played again, if it cannot."""
    if match.seed is None or not match.round.league.game:
        return "This match was played elsewhere, so only its scores are here."
    for id in dict.fromkeys(match.lineup):
        snapshot = session.get_one(SnapshotRow, id)
        if snapshot.player.kind != "bot" and not (snapshot.digest and snapshot.keeps_files):
            return f"The checkpoint of {snapshot.name} is no longer kept."
        if snapshots.why_set_aside(snapshot):
            return f"{snapshot.name} is set aside for now."
    return None


def ask(session: Session, id: int, token: TokenRow) -> JobRow:
    """The job that has made the replay, or will. Only a new one uses an entrant's quota."""
    match = matches.find(session, id)
    entrant = _entrant(session, match, token)
    league = leagues.lock_usable(session, match.round.league.name)
    job = replay.of_match(session, league, id)
    if job and (job.state in OPEN_STATES or _has_made_it(job)):
        return job
    if why := why_no_replay(session, match):
        raise Conflict(why)
    if entrant:
        quota = allowance.replays(session, league, entrant.name)
        allowance.require_left(quota, f"your quota of {allowance.DAILY_REPLAYS} replays")
    job = jobs.start(session, league.name, ReplayRequest(match=id))
    job.player = entrant
    return job


def _has_made_it(job: JobRow) -> bool:
    return isinstance(job.result, Replay) and bool(job.result.film or job.result.native)


def find(session: Session, id: int, token: TokenRow) -> JobRow:
    match = matches.find(session, id)
    _entrant(session, match, token)
    job = replay.of_match(session, match.round.league, id)
    if job is None:
        raise NotFound(f"nobody has asked for a replay of match {id}")
    return job


def _entrant(session: Session, match: MatchRow, token: TokenRow) -> PlayerRow | None:
    """The token's player, who must have played in it. None for an admin."""
    if token.scope == "admin":
        return None
    if token.league == match.round.league.name:
        for id in set(match.lineup):
            player = session.get_one(SnapshotRow, id).player
            if player.name == token.player:
                return player
    raise Forbidden(f"{token.player} did not play in match {match.id}")


def view(job: JobRow, match: int) -> OwnReplay:
    """Without the job's error and notes, which may quote a rival's code."""
    result = job.result if isinstance(job.result, Replay) else None
    return OwnReplay(
        match=match,
        league=job.league.name,
        state=job.state,
        confirmed=result.confirmed if result else None,
        has_film=bool(result and result.film),
        native=result.native if result else None,
    )
