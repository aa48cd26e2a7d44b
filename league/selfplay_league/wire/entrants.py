"""What entrants read of their own."""

from datetime import datetime

from selfplay_league.core.records import Record


class Printout(Record):
    """The end of what an entry's code printed on one occasion."""

    during: str
    """Like `its trial`, or `the replay of match 12`."""
    text: str
    created_at: datetime
