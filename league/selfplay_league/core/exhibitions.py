"""An exhibition is an unrated match with a person in one seat. These are its positions."""

from string import ascii_lowercase
from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.core.records import Natural, Record

PERSON = 0  # in a lineup, where every other entry is a snapshot's id
LONGEST_TEXT = 20_000

BoardStyle = Literal["discs", "marks"]


class Board(Record):
    rows: list[str]
    """From the top, of `x` for the first seat, `o` for the second, and `.`."""
    style: BoardStyle
    drops: bool = False
    """Whether a move chooses a column, in which its piece falls."""


def column_name(column: int) -> str:
    repeats, letter = divmod(column, len(ascii_lowercase))
    return ascii_lowercase[letter] * (repeats + 1)


class SeatView(Record):
    """What one seat may see."""

    text: Annotated[str, Field(max_length=LONGEST_TEXT)] = ""
    """Empty where there is a board."""
    board: Board | None = None
    image: str | None = None
    """The game's own picture, as WebP in base64."""


class LegalMove(Record):
    id: Natural
    """Its place among the game's actions."""
    name: str
    cell: tuple[Natural, Natural] | None = None
    """The row and the column of the board that it fills."""


class MadeMove(Record):
    seat: Natural
    name: str


class WeighedMove(LegalMove):
    probability: float


class Opinion(Record):
    """What a snapshot makes of one decision."""

    seat: Natural
    moves: list[WeighedMove]
    """Up to 100 of the likeliest, down to 0.05%. Empty if its policy gives none."""
    value: float | None
    """What it expects that seat to get, if it has a critic."""
    played: str | None = None
    """The move that it then made."""


class Forfeited(Record):
    seat: Natural
    reason: str


class Position(Record):
    """Where an exhibition stands, at the person's turn or at its end."""

    view: SeatView
    moves: list[LegalMove]
    """The person's. Empty at the end."""
    history: list[MadeMove]
    """The moves so far that the person may know of."""
    hides_nothing: bool
    hint: Opinion | None = None
    """Of a snapshot that has sat in the person's seat, and has seen only what they have."""
    opinions: list[Opinion] = Field(default=[])
    """Behind the other seats' moves since the person's last. They may give away what is hidden."""
    scores: list[float] | None = None
    forfeited: Forfeited | None = None


class Decision(Record):
    """One seat's action. These and the seed are all that a worker needs to take the match up."""

    step: Natural
    seat: Natural
    seen: Natural
    """A checksum of what the seat was shown, by which a game that has strayed is noticed."""
    action: list[float]
