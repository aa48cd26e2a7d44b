"""Stand-ins for a token, which are safe to put in a link: each works once, and not for long.

Any API process can redeem one. The database holds the ticket's hash, and the token's secret sealed
with the ticket, so whoever reads the table learns neither.
"""

import hashlib
import secrets

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from selfplay_api.store.columns import now
from selfplay_api.store.tables import TicketRow, TokenRow

SECONDS = 600
MOST_PER_TOKEN = 100


def issue(session: Session, token: TokenRow, secret: str) -> str:
    """A token with too many loses its own oldest, and never another's."""
    own = select(TicketRow.hash).filter_by(token_id=token.id)
    surplus = own.order_by(TicketRow.expires_at.desc()).offset(MOST_PER_TOKEN - 1)
    session.execute(
        delete(TicketRow).where((TicketRow.expires_at <= now()) | TicketRow.hash.in_(surplus))
    )
    ticket = secrets.token_urlsafe(18)
    row = TicketRow(
        hash=_hash(ticket),
        token_id=token.id,
        sealed=_masked(secret.encode(), ticket),
        expires_at=now() + SECONDS,
    )
    session.add(row)
    return ticket


def redeem(session: Session, ticket: str) -> str | None:
    """The token's secret."""
    used = delete(TicketRow).where(TicketRow.hash == _hash(ticket), TicketRow.expires_at > now())
    sealed = session.scalar(used.returning(TicketRow.sealed))
    return _masked(sealed, ticket).decode() if sealed else None


def _hash(ticket: str) -> str:
    return hashlib.sha256(ticket.encode()).hexdigest()


def _masked(data: bytes, ticket: str) -> bytes:
    """Its own inverse. A ticket is random and masks one secret only, so no pad is used twice."""
    pad = hashlib.shake_256(ticket.encode()).digest(len(data))
    return bytes(byte ^ mask for byte, mask in zip(data, pad, strict=True))
