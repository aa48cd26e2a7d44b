"""Starting an exhibition, and making the person's moves. Only workers know the game's rules."""

import random
import secrets

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from selfplay_api.services.exhibitions import lineups
from selfplay_api.services.jobs import queueing, routing
from selfplay_api.services.jobs.kinds.play import PlayJob
from selfplay_api.services.leagues import leagues
from selfplay_api.store.columns import now
from selfplay_api.store.tables import ExhibitionRow, JobRow, LeagueRow, TokenRow
from selfplay_league.core.errors import (
    BadInput,
    Conflict,
    Forbidden,
    NotFound,
    Throttled,
    Unauthorized,
)
from selfplay_league.core.exhibitions import PERSON
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.wire.exhibitions import ExhibitionRequest, ExhibitionState, MoveRequest
from selfplay_league.wire.jobs import OPEN_STATES

# For all of a league's guests together, since a visitor need show no token.
GUESTS_WAITING = 8
GUESTS_DAILY = 2000


def is_admin(token: TokenRow | None) -> bool:
    return token is not None and token.scope == "admin"


def is_welcome(league: LeagueRow, token: TokenRow | None) -> bool:
    """Of a caller who may see the league."""
    return is_admin(token) or league.settings.exhibitions.guests


def require_welcome(league: LeagueRow, token: TokenRow | None) -> None:
    if not is_welcome(league, token):
        refusal = Forbidden if token else Unauthorized
        raise refusal(f"only admins may play in {league.name}, unless one sets exhibitions.guests")


def start(
    session: Session, name: str, request: ExhibitionRequest, token: TokenRow | None
) -> ExhibitionRow:
    require_welcome(leagues.find(session, name), token)
    league = leagues.lock_usable(session, name)
    by_guest = not is_admin(token)
    lineup = lineups.arrange(session, league, request, is_admin(token))
    if by_guest:
        _check_daily_limit(session, league)
    exhibition = ExhibitionRow(
        league_id=league.id,
        job=_enqueue(session, league, by_guest, _idle_warm_worker(session, league)),
        key=secrets.token_hex(16),
        by_guest=by_guest,
        lineup=lineup,
        seed=new_seed(random.SystemRandom()) if request.seed is None else request.seed,
    )
    session.add(exhibition)
    session.flush()
    return exhibition


def find(session: Session, league: LeagueRow, key: str, token: TokenRow | None) -> ExhibitionRow:
    query = select(ExhibitionRow).filter_by(league_id=league.id, key=key)
    exhibition = session.scalar(query) if key.isalnum() else None
    if exhibition is None:
        raise NotFound(f"{league.name} has no such exhibition; if it had, that is no longer kept")
    require_welcome(league, token)
    return exhibition


def move(
    session: Session, league_id: int, key: str, request: MoveRequest, token: TokenRow | None
) -> ExhibitionRow:
    """Sending the last move again, as after a lost answer, changes nothing."""
    league = leagues.lock(session, league_id)
    exhibition = find(session, league, key, token)
    made = moves_made(exhibition)
    if made[request.turn :] == [request.move]:
        return exhibition
    state = state_of(exhibition)
    if state != "your turn":
        why = {"waiting": "it is not your turn yet", "over": "the match is over"}
        raise Conflict(why.get(state, "the match has failed"))
    if request.turn != len(made):
        raise Conflict(f"that move is for turn {request.turn}, and this is turn {len(made)}")
    assert exhibition.position is not None
    assert exhibition.awaited is not None
    if request.move not in {each.id for each in exhibition.position.moves}:
        raise BadInput(f"the move {request.move} is not legal now; send the `id` of one of `moves`")

    exhibition.job = _enqueue(session, league, not is_admin(token), exhibition.job.worker)
    decision = exhibition.awaited.model_copy(update={"action": [request.move]})
    exhibition.decisions = [*exhibition.decisions, decision]
    exhibition.awaited = None
    return exhibition


def moves_made(exhibition: ExhibitionRow) -> list[int]:
    """The person's."""
    seat = exhibition.lineup.index(PERSON)
    return [int(each.action[0]) for each in exhibition.decisions if each.seat == seat]


def state_of(exhibition: ExhibitionRow) -> ExhibitionState:
    if exhibition.job.state in OPEN_STATES:
        return "waiting"
    if exhibition.job.state != "succeeded":
        return "failed"
    return "your turn" if exhibition.awaited else "over"


def _enqueue(session: Session, league: LeagueRow, by_guest: bool, worker: str | None) -> JobRow:
    """For that worker if it is still there, since another would first have to load the game."""
    if by_guest and len(_open_jobs(session, league)) >= GUESTS_WAITING:
        raise Throttled(f"{GUESTS_WAITING} moves are waiting in {league.name}; try again soon", 2)
    job = queueing.enqueue(session, league, PlayJob(), background=True)
    routing.prefer(session, job, worker)
    return job


def _open_jobs(session: Session, league: LeagueRow) -> list[JobRow]:
    return queueing.open_jobs(session, JobRow.league_id == league.id, JobRow.kind == PlayJob.name)


def _idle_warm_worker(session: Session, league: LeagueRow) -> str | None:
    """That of the league's latest move, unless some move is waiting."""
    if _open_jobs(session, league):
        return None
    latest = select(JobRow.worker).filter_by(league_id=league.id, kind=PlayJob.name)
    return session.scalar(latest.order_by(JobRow.id.desc()).limit(1))


def _check_daily_limit(session: Session, league: LeagueRow) -> None:
    today = select(func.count()).where(
        ExhibitionRow.league_id == league.id,
        ExhibitionRow.by_guest,
        ExhibitionRow.created_at > now() - 86_400,
    )
    if session.scalars(today).one() >= GUESTS_DAILY:
        raise Throttled(f"guests have begun {GUESTS_DAILY:,} matches in 24 hours; try later", 3600)
