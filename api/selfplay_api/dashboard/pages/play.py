"""Choosing whom to play against, and the match, which the page's script plays through the API."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from selfplay_api.dashboard.addresses import league_path
from selfplay_api.dashboard.forms import FormFields
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.access import Watched
from selfplay_api.http.parameters import Role, StorageOf
from selfplay_api.services.exhibitions import exhibitions, lineups, views
from selfplay_api.services.rating import ratings
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import LeagueRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import unknown
from selfplay_league.core.records import parse
from selfplay_league.core.spec import GameSpec, RoleSpec
from selfplay_league.wire.exhibitions import ExhibitionRequest

_MOST_OFFERED = 200

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/play")
def play_page(
    request: Request,
    league: Watched,
    storage: StorageOf,
    role: Role = None,
    against: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> Response:
    """`role` is the person's, and `against` a snapshot to offer first."""
    exhibitions.require_welcome(league, request.state.token)
    spec = lineups.playable_spec(league)
    playable = [each for each in spec.roles if each.actions.is_one_choice]
    with storage.database.read() as session:
        wanted = _wanted(session, league, against, Viewer(request.state.token))
        own = spec.role(role) if role else _facing(playable, wanted)
        rivals = [each for each in spec.roles if each is not own or len(each.seats) > 1]
        offers = {
            each.name: ratings.leaderboard(session, league, each.name, False, Window(_MOST_OFFERED))
            for each in rivals
        }
        return render(
            request,
            "play",
            league=league,
            roles=playable,
            own=own,
            offers={name: page.items for name, page in offers.items()},
            wanted=wanted,
        )


def _wanted(
    session: Session, league: LeagueRow, id: int | None, viewer: Viewer
) -> SnapshotRow | None:
    snapshot = session.get(SnapshotRow, id) if id else None
    if snapshot and snapshot.league_id == league.id:
        return snapshot if viewer.admin or lineups.is_rated(snapshot) else None
    return None


def _facing(playable: list[RoleSpec], wanted: SnapshotRow | None) -> RoleSpec:
    """The first role that leaves the snapshot a seat."""
    for role in playable:
        if not wanted or role.name != wanted.player.role or len(role.seats) > 1:
            return role
    return playable[0]


@router.post("/leagues/{league}/play")
def take_a_seat(
    request: Request, league: Watched, fields: FormFields, storage: StorageOf
) -> Response:
    exhibitions.require_welcome(league, request.state.token)
    asked = _request(lineups.playable_spec(league), fields)
    with storage.database.write() as session:
        key = exhibitions.start(session, league.name, asked, request.state.token).key
    return see(league_path(league.name, "play", key))


def _request(spec: GameSpec, fields: dict[str, str]) -> ExhibitionRequest:
    """The form names a snapshot for each role, or to play again, for each seat."""
    own = fields.get("seat", "")
    if own not in spec.seat_names:
        raise BadInput(unknown("seat", own, spec.seat_names))
    against = [
        fields.get(f"seat-{seat}") or fields.get(f"against-{spec.role_of(seat).name}", "")
        for seat, name in enumerate(spec.seat_names)
        if name != own
    ]
    return parse(ExhibitionRequest, {"seat": own, "against": against}, "the form")


@router.get("/leagues/{league}/play/{key}")
def exhibition_page(request: Request, league: Watched, key: str, storage: StorageOf) -> Response:
    token = request.state.token
    with storage.database.read() as session:
        exhibition = views.view(session, exhibitions.find(session, league, key, token), token)
    return render(request, "exhibition", league=league, exhibition=exhibition)
