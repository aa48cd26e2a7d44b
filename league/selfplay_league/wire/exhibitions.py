"""Matches in which a person takes a seat, as that person may see them."""

from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.core.exhibitions import Forfeited, LegalMove, MadeMove, Opinion, SeatView
from selfplay_league.core.records import Form, Natural, Record
from selfplay_league.wire.jobs import SnapshotName

ExhibitionState = Literal["waiting", "your turn", "over", "failed"]
# How much to tell of what snapshots think: nothing, what gives away nothing hidden, or all.
Insight = Literal["none", "fair", "all"]


class ExhibitionRequest(Form):
    against: Annotated[tuple[SnapshotName, ...], Field(min_length=1, max_length=256)]
    """One name for all the other seats, or one for each. It is looked up in the seat's role."""
    seat: Annotated[str, Field(max_length=200)] | None = None
    """The person's, by its name. Unset: the first that leaves the snapshots their seats."""
    seed: Natural | None = None
    """Decides the deal and all other chance. Unset: a random one, which is never shown."""


class MoveRequest(Form):
    move: Natural
    """The `id` of one of the exhibition's `moves`."""
    turn: Natural
    """The exhibition's, so that a move which is sent twice is made once."""


class Occupant(Record):
    seat: str
    snapshot: str | None
    """Null in the person's seat."""


class Exhibition(Record):
    key: str
    """Whoever has it, and may play in the league, can see this seat's view and move for it."""
    league: str
    state: ExhibitionState
    """`waiting` is for a worker. The rest then shows the position before the person's move."""
    lineup: list[Occupant]
    seat: int
    """The person's, as a place in the lineup."""
    turn: int
    """How many moves the person has made."""
    view: SeatView | None
    moves: list[LegalMove]
    """Those that the person may make now."""
    history: list[MadeMove]
    """The person's moves, and the others' if the game shows them."""
    hides_nothing: bool
    hint: Opinion | None
    """With `insight`: what the snapshot would do in the person's seat, knowing what they know."""
    opinions: list[Opinion]
    """Behind the others' last moves: with `insight=all`, or `fair` in a game that hides nothing."""
    scores: list[float] | None
    """By seat, once it is over, unless a seat has forfeited."""
    forfeited: Forfeited | None
    verdict: str | None
    """How it ended, or why it failed, as a sentence."""
    waiting_for: str | None
    """What holds it up, if that is more than the snapshots' thinking."""
