"""The pages and their static files, added to the application."""

from contextlib import suppress

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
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
from selfplay_api.dashboard.rendering import error_page
from selfplay_api.dashboard.viewer import ANY_BROWSER
from selfplay_api.http import cookies, problems
from selfplay_api.http.turns import HEAVY_TURN
from selfplay_league.core.errors import SelfplayError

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


async def _unrouted(request: Request, error: HTTPException) -> Response:
    """People get a page, and programs the API's usual problem."""
    is_for_api = "v1" in request.scope["path"].split("/")
    is_browsing = request.method == "GET" or "text/html" in request.headers.get("accept", "")
    if is_for_api or not is_browsing:
        return await problems.unrouted(request, error)
    await _identify_viewer(request)
    page = error_page(request, error.status_code, "Nothing can be opened at this address.")
    page.headers.update(error.headers or {})
    return page


async def _identify_viewer(request: Request) -> None:
    """For the top bar. No route has looked at the cookie of a request that found none."""
    if not cookies.secret(request):
        return
    state = request.app.state
    with suppress(SelfplayError):  # whoever asks, there is still no such page
        async with state.lanes.quick.turn():
            await run_in_threadpool(ANY_BROWSER, request, state.storage, None)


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
    app.exception_handler(HTTPException)(_unrouted)
    for path, folder in _FOLDERS.items():
        app.mount(path, GZipMiddleware(_Revalidated(packages=[folder]), compresslevel=3))
