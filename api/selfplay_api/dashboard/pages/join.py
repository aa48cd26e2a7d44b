"""Trading a join key and a name for a token, which also signs the browser in."""

from fastapi import APIRouter, Depends, Request, Response

from selfplay_api.dashboard.forms import FormFields
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.dashboard.viewer import ANY_BROWSER
from selfplay_api.http import cookies
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.competition import joining
from selfplay_api.services.operations import tokens
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import TokenRow
from selfplay_league.core.errors import BadInput, Conflict, Forbidden, Unauthorized
from selfplay_league.wire.fleet import NewToken
from selfplay_league.wire.problems import status_of

router = APIRouter(route_class=PageRoute, dependencies=[Depends(ANY_BROWSER)])


@router.get("/join")
def join_page(request: Request) -> Response:
    return render(request, "join", key="", player="", refusal=None, joined=None)


@router.post("/join")
def join(request: Request, fields: FormFields, storage: StorageOf) -> Response:
    key = fields.get("key", "").strip()
    player = fields.get("player", "").strip()
    try:
        joined = _join(storage, key, player)
    except (BadInput, Conflict, Forbidden, Unauthorized) as error:
        shown = {"key": key, "player": player, "refusal": str(error), "joined": None}
        return render(request, "join", status_of(error), **shown)
    with storage.database.read() as session:
        request.state.token = session.get_one(TokenRow, joined.id)
        page = render(request, "join", joined=joined)
    cookies.keep(request, page, joined.secret)
    return page


def _join(storage: Storage, secret: str, player: str) -> NewToken:
    with storage.database.write() as session:
        key = tokens.identify(session, secret)
        if key is None:
            raise Unauthorized(tokens.why_refused(session, secret))
        if key.scope != "join" or not key.league:
            raise BadInput("that is a token, and not a join key; sign in with it")
        return joining.join(session, key.league, player, key)
