"""Leagues, their snapshots and their results."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field, field_validator

from selfplay_league.errors import BadInput
from selfplay_league.games.libraries import library_of
from selfplay_league.games.spec import GameSpec, Options
from selfplay_league.records import Form, Name, Record
from selfplay_league.settings import LeagueSettings

T = TypeVar("T")

LeagueState = Literal["pending", "ready", "rejected"]
SnapshotState = Literal["pending", "active", "rejected", "retired"]
Purpose = Literal["rated", "trial"]


class Page(Record, Generic[T]):
    items: list[T]
    next: str | None
    """Pass it as `cursor` to get the next page."""


class LeagueRequest(LeagueSettings):
    """A league file, or the body that creates a league."""

    name: Name
    """Letters, digits, `_`, `.` and `-`."""
    game: Annotated[str, Field(max_length=200)]
    """A library and one of its games, like `openspiel:connect_four`."""
    options: Options = Field(default={})
    """The game's own options, like `{rows = 5}`."""
    public: bool = False
    """Let anyone read the leaderboard without a token."""

    @field_validator("game")
    @classmethod
    def _names_a_library(cls, game: str) -> str:
        try:
            library_of(game)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return game


class LeagueChange(Form):
    public: bool


class League(Record):
    name: str
    game: str
    options: Options
    public: bool
    state: LeagueState
    """`pending` until a worker has described the game."""
    reason: str | None
    """Why it was rejected."""
    spec: GameSpec | None
    settings: LeagueSettings
    created_at: datetime


class Snapshot(Record):
    id: int
    league: str
    name: str
    player: str
    role: str | None
    digest: str | None
    """The SHA-256 of its checkpoint, once a worker has written that."""
    state: SnapshotState
    reason: str | None
    """Why it was rejected or retired."""
    notes: list[str]
    steps: int | None
    """How long its learner had trained."""
    frozen_seats: int
    """Seats that it has filled in finished training matches."""
    frozen_steps: int
    """Decisions that it has made in frozen seats."""
    created_at: datetime


class Standing(Record):
    rank: int
    name: str
    player: str
    snapshot: int
    matches: int
    score: float | None
    """Its mean over its rated matches."""
    mu: float
    sigma: float


class Match(Record):
    id: int
    round: int
    job: int
    purpose: Purpose
    game_version: str
    seed: int
    lineup: list[int]
    """A snapshot's id for each seat."""
    scores: list[float]
    steps: int
