"""Results from elsewhere."""

from selfplay_league.core.records import Record


class Import(Record):
    id: int
    matches: int
    players: int
    new: bool
    """False if the league had these results already, and nothing was added."""
    ignored: list[str]
    """The headings of columns that were not read."""
