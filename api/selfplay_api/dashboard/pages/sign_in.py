"""Trading a token, or a ticket for one, for a cookie."""

import re

from fastapi import APIRouter, Depends, Request, Response

from selfplay_api.dashboard.forms import FormFields
from selfplay_api.dashboard.links import Ticket
from selfplay_api.dashboard.rendering import PageRoute, render, see
from selfplay_api.dashboard.viewer import ANY_BROWSER
from selfplay_api.http import cookies
from selfplay_api.http.access import ReaderOrEntrant
from selfplay_api.http.parameters import StorageOf
from selfplay_api.http.prefix import prefixed
from selfplay_api.services.operations import tickets, tokens
from selfplay_league.core.errors import Forbidden

router = APIRouter()
_pages = APIRouter(route_class=PageRoute, dependencies=[Depends(ANY_BROWSER)])


@_pages.get("/sign-in")
def sign_in_page(request: Request, next: str = "/") -> Response:
    return render(request, "sign_in", next=prefixed(next), refusal=None)


@_pages.post("/sign-in")
def sign_in(request: Request, fields: FormFields, storage: StorageOf) -> Response:
    # Browsers read `//host` and `/\host` as another site.
    next = fields["next"] if re.fullmatch(r"/(?![/\\])[!-~]*", fields.get("next", "")) else "/"
    secret = fields.get("token", "").strip()
    refusal = "That token is not known, or was revoked."
    if ticket := fields.get("ticket"):
        with storage.database.write() as session:
            secret = tickets.redeem(session, ticket) or ""
        refusal = "That link has been used, or has run out. Make another, or paste a token."
    with storage.database.read() as session:
        token = tokens.identify(session, secret)
    if token and token.scope in ("admin", "read", "submit"):
        answer = see(next)
        cookies.keep(request, answer, secret)
        return answer
    if ticket and request.state.token:
        return see(next)  # a second click on the link that signed them in
    if token and token.scope == "join":
        return render(request, "join", key=secret, player="", refusal=None, joined=None)
    if token:
        refusal = f"That is a {token.scope} token. Use one of scope read, submit or admin."
    return render(request, "sign_in", 401, next=next, refusal=refusal)


@_pages.post("/sign-out")
def sign_out(request: Request) -> Response:
    cookies.require_own_page(request)
    answer = see("/")
    cookies.forget(request, answer)
    return answer


@router.post("/sign-in/tickets")
def issue_ticket(request: Request, token: ReaderOrEntrant, storage: StorageOf) -> Ticket:
    """For the command line, which puts it in a link's fragment."""
    scheme, _space, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Forbidden("a ticket is given only for a token sent as `Authorization: Bearer ...`")
    with storage.database.write() as session:
        return Ticket(ticket=tickets.issue(session, token, secret.strip()))


router.include_router(_pages)
