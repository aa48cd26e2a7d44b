"""The pages and their static files, added to the application."""

from fastapi import FastAPI, Response
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from selfplay_api.dashboard.pages import (
    disk,
    final,
    fleet,
    home,
    join,
    league,
    matches,
    play,
    population,
    sign_in,
    snapshot,
    submit,
    tasks,
    training,
)
from selfplay_api.http.turns import HEAVY_TURN

_FOLDERS = {
    # Only for the copy of Chart.js that it ships.
    "/static/charts": ("chartkick", "django/static/chartkick"),
    "/static": ("selfplay_api.dashboard", "static"),
}


class _Revalidated(StaticFiles):
    """So that no browser runs the last version's scripts on this one's pages."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        return response


def add_dashboard(app: FastAPI) -> None:
    for page in (
        home,
        sign_in,
        join,
        league,
        final,
        tasks,
        snapshot,
        matches,
        play,
        training,
        population,
        submit,
        fleet,
        disk,
    ):
        app.include_router(page.router, include_in_schema=False, dependencies=[HEAVY_TURN])
    for path, folder in _FOLDERS.items():
        app.mount(path, GZipMiddleware(_Revalidated(packages=[folder]), compresslevel=3))
