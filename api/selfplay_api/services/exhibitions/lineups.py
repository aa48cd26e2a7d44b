"""Who sits where in an exhibition."""

from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.tables import LeagueRow, SnapshotRow
from selfplay_league.core.errors import BadInput, Conflict, NotFound
from selfplay_league.core.exhibitions import PERSON
from selfplay_league.core.names import unknown
from selfplay_league.core.spec import GameSpec
from selfplay_league.wire.exhibitions import ExhibitionRequest


def why_unplayable(spec: GameSpec | None) -> str | None:
    if spec is None:
        return "no worker has described its game"
    if spec.seats < 2:
        return f"{spec.name} has one seat, so there is nobody to play against"
    if not any(role.actions.is_one_choice for role in spec.roles):
        return f"a person's move must be one choice, and a seat has {spec.roles[0].actions}"[:300]
    return None


def playable_spec(league: LeagueRow) -> GameSpec:
    if why := why_unplayable(league.spec):
        raise Conflict(f"nobody can play in {league.name}: {why}")
    return leagues.spec(league)


def arrange(
    session: Session, league: LeagueRow, request: ExhibitionRequest, is_admin: bool
) -> list[int]:
    spec = playable_spec(league)
    others = spec.seats - 1
    if len(request.against) not in (1, others):
        raise BadInput(
            f"{len(request.against)} snapshots are named for {others} other "
            f"seat{'s' * (others > 1)}; name one, or one for each"
        )
    names = list(request.against) * (others // len(request.against))

    def with_person_in(own: int) -> list[int]:
        seats = [seat for seat in range(spec.seats) if seat != own]
        wanted = [(spec.role_of(seat).name, name) for seat, name in zip(seats, names, strict=True)]
        ids = {
            (role, name): _opponent(session, league, role, name, is_admin).id
            for role, name in dict.fromkeys(wanted)
        }
        lineup = [ids[each] for each in wanted]
        lineup.insert(own, PERSON)
        return lineup

    failures = []
    for seat in _seats_to_try(spec, request.seat):
        try:
            return with_person_in(seat)
        except NotFound as error:
            failures.append(error)
    raise failures[0]


def _seats_to_try(spec: GameSpec, name: str | None) -> list[int]:
    if name is None:
        return [role.seats[0] for role in spec.roles if role.actions.is_one_choice]
    if name not in spec.seat_names:
        raise BadInput(unknown("seat", name, spec.seat_names))
    seat = spec.seat_names.index(name)
    actions = spec.role_of(seat).actions
    if not actions.is_one_choice:
        raise BadInput(f"a person's move must be one choice, and {name} has {actions}")
    return [seat]


def is_rated(snapshot: SnapshotRow) -> bool:
    """Guests may learn of no other."""
    return snapshot.state in ("active", "retired") and not snapshot.is_candidate


def _opponent(
    session: Session, league: LeagueRow, role: str, name: str, is_admin: bool
) -> SnapshotRow:
    where = f" in the role {role}" if leagues.spec(league).roles[1:] else ""
    try:
        snapshot = snapshots.named(session, league, role, name)
        snapshots.check_playable(snapshot)
    except (NotFound, BadInput) as error:
        if is_admin:
            raise NotFound(f"for a seat{where}: {error}" if where else str(error)) from None
    else:
        if is_admin or is_rated(snapshot):
            return snapshot
    raise NotFound(f"no snapshot{where} that can play now is named {name!r}")
