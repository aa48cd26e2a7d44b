"""Links that sign a browser in, for the command line to print."""

from urllib.parse import urlencode

from selfplay_league.client.connection import Connection
from selfplay_league.core.records import Record


class Ticket(Record):
    ticket: str


class _TicketClient(Connection):
    def ticket(self) -> str:
        return self._ask(Ticket, "POST", "/sign-in/tickets").ticket


def sign_in_link(url: str, token: str | None, page: str | None = None) -> str:
    """The token is not in it, and the ticket that is stays in the fragment, which is never sent."""
    query = f"?{urlencode({'next': page}, safe='/')}" if page else ""
    with _TicketClient(url, token) as client:
        return f"{client.url}/sign-in{query}#ticket={client.ticket()}"
