"""What a gate token may do with jobs: test its own candidates, and follow those tests."""

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import jobs, queueing
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import JobRow, TokenRow
from selfplay_league.core.errors import Forbidden, Throttled
from selfplay_league.wire.jobs import AnyRequest, GateRequest

MOST_OPEN = 8


def start(session: Session, league_name: str, request: AnyRequest, token: TokenRow) -> JobRow:
    """The token may be lost from CI, so the work that it can cause has bounds."""
    if not isinstance(request, GateRequest):
        raise Forbidden(f"a gate token starts only gate jobs, not {request.kind}")
    if request.promote:
        raise Forbidden("a gate token puts nothing on the leaderboard; `promote` needs an admin")
    league = leagues.lock_usable(session, league_name)
    most_pairs = league.settings.gate.max_pairs
    if request.max_pairs > most_pairs:
        raise Forbidden(f"a gate token plays at most the league's gate.max_pairs, {most_pairs:,}")
    role = leagues.role_name(session, league, request.role)
    candidate = snapshots.named(session, league, role, request.candidate)
    if candidate.player.name != token.player:
        raise Forbidden(f"this token tests only the candidates that {token.player!r} has uploaded")
    gates = queueing.open_jobs(session, JobRow.league_id == league.id, JobRow.kind == "gate")
    if sum(is_own(job, token) for job in gates) >= MOST_OPEN:
        raise Throttled(f"this token already has {MOST_OPEN} gates under way; wait for one to end")
    request = request.model_copy(update={"candidate": candidate.name})
    return jobs.start(session, league_name, request)


def is_own(job: JobRow, token: TokenRow) -> bool:
    if not isinstance(job.request, GateRequest) or job.league.name != token.league:
        return False
    return job.request.candidate.startswith(f"{token.player}@")
