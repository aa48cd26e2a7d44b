"""What users say of a file's columns, and what they are told of how it was read."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from selfplay_league.core.records import Form, Record

TableLayout = Literal["wide", "long", "sides"]


def _listed(headings: object) -> object:
    return [headings] if isinstance(headings, str) else headings


Headings = Annotated[Sequence[str], BeforeValidator(_listed)]


class ColumnMeanings(Form):
    """Headings ignore case and punctuation. Several are a list, or are joined by commas."""

    players: Headings = ()
    """The columns of players' names: one for each side, or one if each player has a row."""
    teams: Headings = ()
    """Each team's columns of names, like a+b,c+d. If each player has a row, its team's column."""
    scores: Headings = ()
    """The columns of scores, in the order of the sides. With no names, each is a player."""
    winner: str | None = None
    """The column that says who won."""
    tallies: Headings = ()
    """The columns that count the first side's wins, its losses and, if there are any, draws."""
    count: str | None = None
    """The column that says how many times a result came about."""
    lower_is_better: bool | None = None
    """Whether the lower score wins. Unset: the higher does, except under a heading like rank."""
    match: Headings = ()
    """The column of matches' labels, or several that make a label together."""
    date: str | None = None
    """The column of dates."""
    rated: str | None = None
    """The column that is false in rows that do not count."""
    ignore: Headings = ()
    """The columns to pass over."""


class FileReading(Record):
    """How a file was read."""

    matches: int
    players: int
    """One that has several roles counts once for each."""
    ignored: list[str]
    """The headings of columns that were not read."""
    layout: TableLayout | None = None
    """A column for each player (wide), a row for each (long), or columns of names (sides)."""
    columns: dict[str, list[str]] = Field(default_factory=dict)
    """The headings that were read, by what they were taken to mean."""
    roles: list[str] = Field(default_factory=list)
    first_match: list[tuple[str, float]] = Field(default_factory=list)
    """Its players with their scores, of which the higher wins."""
    notes: list[str] = Field(default_factory=list)
    """Rows that were passed over, and whatever else the headings do not show."""
