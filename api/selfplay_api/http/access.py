"""Who may call a route. Every route depends on exactly one `Allow`."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from selfplay_api.http import cookies
from selfplay_api.http.parameters import StorageOf
from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import tokens
from selfplay_api.store.storage import Storage
from selfplay_api.store.tables import LeagueRow, TokenRow
from selfplay_league.core.errors import BadInput, Forbidden, Throttled, Unauthorized
from selfplay_league.wire.fleet import Scope

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

NO_TOKEN = "send a token as `Authorization: Bearer ...`; the command line reads SELFPLAY_TOKEN"


class RateLimit:
    """Counted in each API process's own memory."""

    def __init__(self, per_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(per_minute)
        self._counter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, caller: str) -> None:
        if not self._counter.hit(self._limit, caller):
            wait = self._counter.get_window_stats(self._limit, caller).reset_time - time.time()
            raise Throttled(f"more than {self._limit.amount:,} requests in a minute", wait)


class Allow:
    """Lets in these scopes and admins, and with `anyone`, callers who show no token.

    A browser shows its token as a cookie. One that is no longer good counts as none.
    """

    def __init__(self, *scopes: Scope, anyone: bool = False) -> None:
        self.scopes = ("admin", *scopes)
        self.anyone = anyone

    def __call__(self, request: Request, storage: StorageOf, bearer: _Bearer) -> TokenRow | None:
        token = None
        if secret := bearer.credentials if bearer else cookies.secret(request):
            with storage.database.read() as session:
                token = tokens.identify(session, secret)
        request.state.token = token
        request.state.has_bad_cookie = bool(secret and not bearer and not token)
        # A refused heartbeat would cost a lease, so the workers' own routes are not limited.
        if not (token and "worker" in self.scopes and token.scope in self.scopes):
            address = request.client.host if request.client else ""
            request.app.state.rate_limit.count(f"token {token.id}" if token else address)

        if bearer and not token:
            raise Unauthorized(_refusal(request, storage, bearer.credentials))
        if not token and not self.anyone:
            raise Unauthorized(NO_TOKEN)
        if token and not bearer and request.method not in ("GET", "HEAD"):
            cookies.require_own_page(request)
        if token and token.scope not in self.scopes:
            allowed = " or ".join(self.scopes)
            raise Forbidden(f"this needs a token of scope {allowed}, not {token.scope}")
        if error := getattr(request.state, "bad_body", None):
            raise error
        return token


def _refusal(request: Request, storage: Storage, secret: str) -> str:
    """A bad token is never taken for none, or its holder would not learn that it is bad."""
    name = request.path_params.get("league", "")
    with storage.database.read() as session, suppress(BadInput):  # which a bad name raises
        cause = tokens.why_refused(session, secret)
        if leagues.find_public(session, name):
            return (
                f"{cause}; {name} is public, so you can read its leaderboard with no token: "
                "leave out --token and unset SELFPLAY_TOKEN, or send no Authorization header"
            )
    return cause


class AllowProbes(Allow):
    """For health checks, which look at no token and are never throttled."""

    def __call__(self) -> None:  # type: ignore[override]
        return None


def require_own(token: TokenRow, league: str, player: str | None = None) -> None:
    """A league's token reaches only that league, and in that only its own player."""
    if token.league and (league != token.league or player not in (None, token.player)):
        whose = f"{token.player!r} in " if token.player else ""
        raise Forbidden(f"this token is only for {whose}{token.league!r}")


def require_watcher(token: TokenRow | None, league: LeagueRow) -> None:
    if league.public:
        return
    if token is None:
        raise Unauthorized(NO_TOKEN)
    require_own(token, league.name)


ADMIN = Depends(Allow())
READER = Depends(Allow("read"))
WORKER = Depends(Allow("worker"))
PROBE = Depends(AllowProbes(anyone=True))

ReaderOrEntrant = Annotated[TokenRow, Depends(Allow("read", "submit"))]
Entrant = Annotated[TokenRow, Depends(Allow("submit"))]
Uploader = Annotated[TokenRow, Depends(Allow("submit", "gate"))]
AdminOrGate = Annotated[TokenRow, Depends(Allow("gate"))]
ReaderOrGate = Annotated[TokenRow, Depends(Allow("read", "gate"))]
AnyHolder = Annotated[TokenRow, Depends(Allow("read", "submit", "gate"))]
JoinKey = Annotated[TokenRow, Depends(Allow("join"))]
Anyone = Annotated[TokenRow | None, Depends(Allow("read", "submit", anyone=True))]


def _watched(league: str, token: Anyone, storage: StorageOf) -> LeagueRow:
    with storage.database.read() as session:
        if public := leagues.find_public(session, league):
            return public
        if token is None:
            raise Unauthorized(NO_TOKEN)
        require_own(token, league)
        return leagues.find(session, league)


# The path's league, for anyone if it is public, and otherwise for readers and its entrants.
Watched = Annotated[LeagueRow, Depends(_watched)]
