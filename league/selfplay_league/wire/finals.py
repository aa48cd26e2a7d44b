"""A competition's final, as entrants and organisers see it and steer it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from selfplay_league.core.finals import FinalRules, FinalTable
from selfplay_league.core.records import Form, Id, Record

# Only a version that a later one replaced before its end is `stopped`.
VersionState = Literal["running", "done", "stopped"]

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class FinalVersion(Record):
    version: int
    state: VersionState
    reason: str | None
    """Why it was begun. Null while the final is hidden from the reader."""
    started_at: datetime
    finished_at: datetime | None


class FinalEntry(Record):
    player: str
    snapshot: int
    name: str
    chosen: bool
    """False if it is only the entrant's newest good upload."""


class Final(FinalTable):
    """While it runs, the table is that of its last whole stage."""

    state: Literal["waiting", VersionState]
    role: str
    version: int
    rules: FinalRules
    hidden: bool
    """Whether only admins may see its table, for now."""
    matches: int = 0
    """Those that have been played, and count."""
    waiting_for: str | None = None
    entries: list[FinalEntry] = Field(default=[])
    """Those that play, or would if it started now. An entrant sees its own, and an admin all."""
    disqualified: dict[str, str] = Field(default={})
    """Each such entrant, and the reason."""
    flags: list[str] = Field(default=[])
    """What the organiser should look into. An entrant sees those on its own entry's faults."""
    task_names: dict[str, str] = Field(default={})
    """By the tasks' labels, if the reader may know them."""
    versions: list[FinalVersion] = Field(default=[])


class EntryChoice(Form):
    snapshot: Id | None
    """Null goes back to the newest good upload."""


class Ruling(Form):
    reason: Reason
    """Whoever may read the final's table may read this."""
