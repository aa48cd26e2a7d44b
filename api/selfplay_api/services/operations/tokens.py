"""Tokens. Only their hashes are stored."""

import hashlib
import secrets

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.store.columns import now, upsert
from selfplay_api.store.paging import Window
from selfplay_api.store.tables import TokenRow
from selfplay_league.core.errors import Conflict, NotFound, Unauthorized
from selfplay_league.wire.fleet import NewToken, Scope, Token, TokenRequest
from selfplay_league.wire.leagues import Page

_DAILY_UPLOADS = 10
# The client of release 0.1.0 refuses a list that has any other.
_FIRST_SCOPES = ("admin", "worker", "read", "submit")
_BY_HASH = select(TokenRow).filter_by(hash=bindparam("hash"), revoked_at=None)


def create(session: Session, request: TokenRequest, joined_with: int | None = None) -> NewToken:
    secret = f"spl_{secrets.token_urlsafe(32)}"
    token = TokenRow(hash=_hash(secret), joined_with=joined_with, **request.model_dump())
    if request.league:
        # With the lock, a deletion either revokes this token or refuses it.
        leagues.lock_named(session, request.league)
        token.daily_uploads = request.daily_uploads or _DAILY_UPLOADS
    session.add(token)
    session.flush()
    return NewToken(**dict(view(token)), secret=secret)


def bootstrap(session: Session, scope: Scope, secret: str | None) -> bool:
    """Adopt `secret` if the database has never had a token of this scope; say if it now has."""
    if session.scalar(select(TokenRow.id).filter_by(scope=scope).limit(1)):
        return True
    if secret:
        row = {"hash": _hash(secret.strip()), "scope": scope, "label": f"first {scope} token"}
        session.execute(upsert(session, TokenRow).values(row).on_conflict_do_nothing())
    return bool(secret)


def identify(session: Session, secret: str) -> TokenRow | None:
    return session.scalar(_BY_HASH, {"hash": _hash(secret)})


def why_refused(session: Session, secret: str) -> str:
    """Of a secret that `identify` does not take."""
    scope = session.scalar(select(TokenRow.scope).filter_by(hash=_hash(secret)))
    if scope is None:
        return "the token is not known here; it may be mistyped, or another server's"
    return "the join key was withdrawn" if scope == "join" else "the token was revoked"


def require_unrevoked(session: Session, token: TokenRow, hold: bool = False) -> None:
    """With `hold`, whoever would revoke it waits for this transaction to end."""
    query = select(TokenRow.id).filter_by(id=token.id, revoked_at=None)
    if not session.scalar(query.with_for_update(read=True) if hold else query):
        raise Unauthorized("the token was revoked while the file was being sent")


def revoke(session: Session, id: int) -> Token:
    working = select(TokenRow.id).filter_by(scope="admin", revoked_at=None).order_by(TokenRow.id)
    if session.scalars(working.with_for_update()).all() == [id]:
        raise Conflict("that is the last admin token; create another first")
    token = session.get(TokenRow, id)
    if token is None:
        raise NotFound(f"there is no token {id}")
    token.revoked_at = token.revoked_at or now()
    session.flush()
    return view(token)


def page(session: Session, window: Window, every_scope: bool) -> Page[Token]:
    query = select(TokenRow)
    if not every_scope:
        query = query.where(TokenRow.scope.in_(_FIRST_SCOPES))
    return window.by_key(session, query, TokenRow.id, view)


def view(token: TokenRow) -> Token:
    return Token.model_validate(token, from_attributes=True)


def _hash(secret: str) -> str:
    # Tokens are long and random, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
