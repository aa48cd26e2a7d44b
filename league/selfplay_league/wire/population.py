"""A population's members, and what has happened to each."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from selfplay_league.core.leaderboard import Gap
from selfplay_league.core.population import Values
from selfplay_league.core.records import Record

EventKind = Literal["started", "kept", "explored", "copied", "retuned"]


class Contestant(Record):
    """A snapshot in a contest."""

    snapshot: int
    name: str
    player: str
    steps: int


class ContestResult(Record):
    """How one member did in one contest."""

    job: int
    """The one that played the contest."""
    entry: Contestant
    rank: int
    leader: Contestant
    """The one that the member copied, or else the first."""
    gap: Gap
    """Its rating less that leader's, from this contest's matches."""


class MemberEvent(Record):
    id: int
    player: str
    role: str
    steps: int
    """How long the member had trained."""
    kind: EventKind
    """After a contest it has `kept` its own weights and values, `explored` other values with its
    own weights, or `copied` a leader's."""
    values: Values
    """What it trains with from then on, by keys like `ppo.learning_rate`."""
    contest: ContestResult | None
    created_at: datetime

    @property
    def copied(self) -> Contestant | None:
        return self.contest.leader if self.contest and self.kind == "copied" else None


class Member(Record):
    player: str
    role: str
    steps: int
    values: Values
    """What it trains with now."""
    rank: int | None
    """In its last contest."""
    lineage: list[MemberEvent]
    """The events that set the values under which its weights were trained, oldest first. It goes
    back through each copy, so the first is the start of the member that its weights began with."""


def lineage(events: Sequence[MemberEvent], player: str) -> list[MemberEvent]:
    """`events` are one role's, oldest first."""
    line = []
    for event in reversed(events):
        if event.player == player and event.kind != "kept":
            line.append(event)
            if event.copied:
                player = event.copied.player
    return line[::-1]
