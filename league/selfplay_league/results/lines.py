"""What every layout is read into: a line for each player of each match."""

from typing import NamedTuple


class Context(NamedTuple):
    """What a file says of a match. Text that it leaves out is empty."""

    number: int  # tells apart matches that have no label; 0 where the label does
    match: str = ""
    round: str = ""
    role: str = ""
    date: str = ""


class Line(NamedTuple):
    where: str
    context: Context
    player: str
    score: float
    seat: str = ""
    team: str = ""


class Lines(NamedTuple):
    lines: list[Line]
    ignored: list[str]
    """Headings of the columns that were not read."""
    exact_names: bool = False
    """A league's own export, in which letter case tells players apart."""
