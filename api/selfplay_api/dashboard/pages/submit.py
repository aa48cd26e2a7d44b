"""Uploading a checkpoint, which the page's script sends to the API's own route."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from selfplay_api.dashboard.queries import entries
from selfplay_api.dashboard.rendering import PageRoute, render
from selfplay_api.http.access import Entrant, require_own
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.competition import allowance
from selfplay_api.services.leagues import leagues
from selfplay_league.checkpoints.uploads.options import UploadOptions


class _OptionField(NamedTuple):
    name: str
    help: str
    choices: list[str] | None


# A normaliser is a file, and has a field of its own.
_OPTIONS = [
    _OptionField(name, field["description"].replace("`", ""), field["anyOf"][0].get("enum"))
    for name, field in UploadOptions.model_json_schema()["properties"].items()
    if name != "normaliser"
]

router = APIRouter(route_class=PageRoute)


@router.get("/leagues/{league}/submit")
def submit_page(request: Request, league: str, token: Entrant, storage: StorageOf) -> Response:
    require_own(token, league)
    with storage.database.read() as session:
        row = leagues.find(session, league)
        return render(
            request,
            "submit",
            league=row,
            roles=leagues.roles(session, row),
            entries=entries.latest(session, row, token.player),
            allowance=token.player and allowance.of_entrant(session, row, token.player, token),
            options=_OPTIONS,
            most_bytes=storage.config.max_upload_bytes,
        )
