"""A final's rules, its field, its rounds and its table: all that its export holds."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.core.leaderboard import LeagueMeasure, Standing
from selfplay_league.core.records import Digest, Natural, Record, Stored
from selfplay_league.core.spec import Options
from selfplay_league.core.task_results import TaskReport, TaskScores

Pair = tuple[int, int]  # two snapshots


class FinalRules(Record):
    """The league's settings when the final started."""

    deadline: datetime
    measure: LeagueMeasure
    mode: Literal["pvp", "pve"]
    prizes: Annotated[int, Field(ge=1)]
    confidence: Annotated[float, Field(ge=0.5, lt=1)]
    budget: Natural
    """The most matches."""


class Finalist(Record):
    snapshot: int
    name: str
    player: str
    role: str
    digest: Digest | None
    """The SHA-256 of its checkpoint. A bot has none."""
    steps: int | None = None
    plays: str | None = None
    """`greedy`, or a search like `search-100`. Null if it samples, or is no network."""
    part: Literal["entrant", "baseline", "partner"] = "entrant"
    """A baseline is measured against the entrants. A partner fills the seats of another role."""
    out: Literal["withdrawn", "disqualified"] | None = None
    """No round that it sat in counts. One is withdrawn if workers keep failing to play it."""


class FinalMatch(Record):
    lineup: list[int]
    """A snapshot for each seat."""
    rated: list[Natural]
    """The pair's seats. The others are their partners'."""
    scores: list[float]
    forfeited: list[Natural] = Field(default=[])
    """Seats, whose scores are already the round's lowest."""


class FinalRound(Record):
    """Two matches on one seed, in which a pair change places."""

    number: int
    pair: Pair
    seed: int
    matches: Annotated[list[FinalMatch], Field(min_length=2, max_length=2)]
    game_version: str = ""
    device: str = ""
    tasks: dict[int, TaskReport] = Field(default={})
    """By snapshot, in a game with tasks. Tasks may be secret, and have labels like `item #07`."""


class FinalStanding(Standing):
    """`rank_low` and `rank_high` are the places that it could hold, at the final's confidence."""

    win_rate: float | None = None
    """The mean, over the other entrants, of its share of the wins against each. A tie is half."""
    prize: bool = False
    """Whether its rank is a prize place."""
    withdrawn: bool = False
    task_scores: TaskScores | None = None
    """In a game with tasks, by their labels. Its rivals have equal weight."""


class Tie(Record):
    """A prize place that the matches have not settled."""

    place: int
    players: list[str]
    """The entrant who is listed there, and then those who are not told apart from that one."""


class FinalTable(Record):
    items: list[FinalStanding] = Field(default=[])
    """One for each entrant, best first."""
    baselines: list[FinalStanding] = Field(default=[])
    """Each one's `rank` is where it would stand among the entrants."""
    ties: list[Tie] = Field(default=[])


class FinalExport(Stored):
    """One finished version of a final."""

    league: str
    role: str
    version: int
    reason: str
    """Why this version was begun."""
    game: str
    options: Options
    """The game's, with the seeds of any maps and tasks that were made for the final."""
    curriculum: Digest | None
    rules: FinalRules
    finalists: list[Finalist]
    table: FinalTable
    rounds: list[FinalRound]
