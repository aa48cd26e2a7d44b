"""Handing out tokens and taking them back."""

from fastapi import APIRouter

from selfplay_api.http.access import ADMIN
from selfplay_api.http.bodies import JsonRoute
from selfplay_api.http.parameters import Paged, RowId, StorageOf
from selfplay_api.services.operations import tokens
from selfplay_league.wire.fleet import NewToken, Token, TokenRequest
from selfplay_league.wire.leagues import Page

router = APIRouter(
    prefix="/v1/tokens", tags=["tokens"], dependencies=[ADMIN], route_class=JsonRoute
)


@router.post("", status_code=201)
def create_token(request: TokenRequest, storage: StorageOf) -> NewToken:
    """Make a token. Only this answer holds its secret."""
    with storage.database.write() as session:
        return tokens.create(session, request)


@router.get("")
def list_tokens(window: Paged, storage: StorageOf, every_scope: bool = False) -> Page[Token]:
    """Tokens, without their secrets. `every_scope` adds join keys and the gate's tokens."""
    with storage.database.read() as session:
        return tokens.page(session, window, every_scope)


@router.post("/{id}/revoke")
def revoke_token(id: RowId, storage: StorageOf) -> Token:
    """Refuse this token from now on."""
    with storage.database.write() as session:
        return tokens.revoke(session, id)
