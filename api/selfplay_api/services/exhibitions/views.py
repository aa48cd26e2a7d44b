"""An exhibition as its person may see it. Every answer about one is made here."""

from sqlalchemy.orm import Session

from selfplay_api.services.exhibitions import exhibitions
from selfplay_api.services.jobs import waits
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import ExhibitionRow, JobRow, TokenRow
from selfplay_league.core.exhibitions import PERSON, Forfeited, Position, SeatView
from selfplay_league.core.spec import GameSpec
from selfplay_league.wire.exhibitions import Exhibition, Insight, Occupant
from selfplay_league.wire.jobs import A_FREE_WORKER

# A cause may quote a rival's source, or the seed.
_FOR_ADMINS = "an admin can see why"
_UNDEALT = Position(view=SeatView(), moves=[], history=[], hides_nothing=False)


def view(
    session: Session, row: ExhibitionRow, token: TokenRow | None, insight: Insight = "none"
) -> Exhibition:
    is_admin = exhibitions.is_admin(token)
    league = row.job.league
    spec = leagues.spec(league)
    seat = row.lineup.index(PERSON)
    state = exhibitions.state_of(row)
    position = row.position or _UNDEALT
    names = {id: snapshots.find(session, id).name for id in set(row.lineup) - {PERSON}}
    lineup = [
        Occupant(seat=name, snapshot=names.get(id))
        for name, id in zip(spec.seat_names, row.lineup, strict=True)
    ]
    forfeited = position.forfeited
    if forfeited and not is_admin:
        forfeited = Forfeited(seat=forfeited.seat, reason=_FOR_ADMINS)

    verdict = None
    if state == "failed":
        cause = row.job.error or "its job was cancelled"
        verdict = f"The match cannot go on: {cause if is_admin else _FOR_ADMINS}"
    elif forfeited:
        verdict = f"{lineup[forfeited.seat].snapshot} has forfeited: {forfeited.reason}"
    elif position.scores:
        verdict = _result(spec, seat, position.scores)

    tells_opinions = insight == "all" or (insight == "fair" and position.hides_nothing)
    return Exhibition(
        key=row.key,
        league=league.name,
        state=state,
        lineup=lineup,
        seat=seat,
        turn=len(exhibitions.moves_made(row)),
        view=row.position.view if row.position else None,
        moves=position.moves if state == "your turn" else [],
        history=position.history,
        hides_nothing=position.hides_nothing,
        hint=position.hint if insight != "none" and state == "your turn" else None,
        opinions=position.opinions if tells_opinions else [],
        scores=position.scores,
        forfeited=forfeited,
        verdict=verdict,
        waiting_for=_held_up_by(session, row.job, is_admin) if state == "waiting" else None,
    )


def _result(spec: GameSpec, seat: int, scores: list[float]) -> str:
    """Only the sides of one role have scores that can be compared."""
    role = spec.role_of(seat)
    own = scores[seat]
    score = f"Your score is {own + 0:.6g}."
    if not role.competitive:
        return f"The match is over. {score}"
    best_rival = max(scores[other] for side in role.sides if seat not in side for other in side)
    if own == best_rival:
        return f"It is a draw. {score}"
    return f"You {'win' if own > best_rival else 'lose'}. {score}"


def _held_up_by(session: Session, job: JobRow, is_admin: bool) -> str | None:
    cause = waits.cause(session, job)
    if cause in (None, A_FREE_WORKER):
        return None
    return cause if is_admin else "a worker, and none can take it now"
