"""Templates to responses, under a policy that runs no script but our own files."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from selfplay_api.dashboard.addresses import league_api_path, league_path, own_address, with_query
from selfplay_api.dashboard.figures import gap, rating
from selfplay_api.dashboard.formats import FILTERS
from selfplay_api.dashboard.viewer import Viewer
from selfplay_api.http.prefix import current_prefix, prefixed
from selfplay_api.http.problems import headers_for
from selfplay_league.core.errors import SelfplayError, Unauthorized
from selfplay_league.core.records import explain
from selfplay_league.wire.problems import status_of

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_TITLES = {404: "There is no such page", 422: "That address cannot work", 500: "This page failed"}

log = logging.getLogger(__name__)


_TEMPLATES = Environment(
    loader=PackageLoader("selfplay_api.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS, rating=rating, gap=gap)
_TEMPLATES.globals["league_path"] = league_path
_TEMPLATES.globals["league_api_path"] = league_api_path
_TEMPLATES.globals["prefix"] = current_prefix


def render(request: Request, template: str, status: int = 200, **shown: Any) -> HTMLResponse:
    text = _TEMPLATES.get_template(f"{template}.html").render(
        shown,
        viewer=Viewer(getattr(request.state, "token", None)),
        has_bad_cookie=getattr(request.state, "has_bad_cookie", False),
        here=partial(own_address, request),
    )
    return HTMLResponse(text, status, _HEADERS)


def error_page(request: Request, status: int, detail: str) -> HTMLResponse:
    title = _TITLES.get(status, HTTPStatus(status).phrase)
    return render(request, "error", status, code=status, title=title, detail=detail)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(prefixed(path), HTTPStatus.SEE_OTHER)


class PageRoute(APIRoute):
    """Answers an error with a page, and the lack of a token with the way to sign in."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                return await handle(request)
            except Unauthorized:
                wanted = own_address(request) if request.method == "GET" else None
                return see(with_query("/sign-in", {"next": wanted}))
            except SelfplayError as error:
                page = error_page(request, status_of(error), str(error))
                page.headers.update(headers_for(error))
                return page
            except RequestValidationError as error:
                return error_page(request, 422, explain(error.errors()))
            except (ClientDisconnect, HTTPException):
                raise
            except Exception:
                log.exception("cannot make the page %s", request.scope["path"])
                return error_page(request, 500, "The server's log has the cause.")

        return handle_page
