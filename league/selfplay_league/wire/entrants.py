"""What entrants read of their own."""

from datetime import datetime

from selfplay_league.core.records import Digest, Record
from selfplay_league.wire.jobs import JobState
from selfplay_league.wire.leagues import Purpose


class Printout(Record):
    """The end of what an entry's code printed on one occasion."""

    during: str
    """Like `its trial`, or `the replay of match 12`."""
    text: str
    created_at: datetime


class Allowance(Record):
    """What an entrant has left."""

    league: str
    player: str
    daily_uploads: int | None
    """Null if it has no token that works."""
    uploads_left: int | None
    next_upload_at: datetime | None
    """When it may upload again, if it has none left."""
    replays_left: int
    deadline: datetime | None = None
    seconds_left: float | None = None
    """Until the deadline, by the server's clock. 0 once that has passed."""


class Side(Record):
    snapshot: int
    name: str
    seats: list[int]
    score: float
    """The mean over its seats."""
    own: bool
    forfeited: bool
    reason: str | None
    """Why it forfeited, if it is the entrant's own."""


class OwnMatch(Record):
    """A match as one of its entrants sees it."""

    id: int
    purpose: Purpose
    played_at: datetime
    steps: int
    sides: list[Side]


class OwnReplay(Record):
    """A match, played again for one of its entrants."""

    match: int
    league: str
    state: JobState
    confirmed: bool | None
    """Whether it came out as on record, once it has been played."""
    has_film: bool
    """Whether the match's page on the dashboard shows it."""
    native: Digest | None
    """The SHA-256 of the match in the game's own format, if it has one."""
