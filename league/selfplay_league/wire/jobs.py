"""Jobs, as users ask for them and watch them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from selfplay_league.core.names import DEFAULT_LEARNER
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.records import Count, Digest, Form, Id, Name, Natural, Record
from selfplay_league.core.settings import GateSettings
from selfplay_league.ratings.estimate import Estimate
from selfplay_league.ratings.gate import Evidence

# What a worker is asked to do. A job of another kind is made of these.
WorkKind = Literal["describe", "admit", "train", "evaluate", "replay", "play"]
# Release 0.1.0's clients refuse any other, so a job of a later kind is shown as one of these.
JobKind = Literal["describe", "admit", "train", "evaluate", "replay", "gate", "exploit"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]

OPEN_STATES: tuple[JobState, ...] = ("queued", "running")

# Like `main@12`. A player's name stands for its newest snapshot, and `best` for the leader.
SnapshotName = Annotated[str, Field(max_length=100)]
SnapshotNames = Annotated[tuple[SnapshotName, ...], Field(max_length=256)]

# How `waiting_for` ends when no worker that is running could take the job.
NO_LIVE_WORKER = "none is live"
# All of `waiting_for` when a job only waits its turn.
A_FREE_WORKER = "a free worker"


class TrainingBudget(Budget):
    cumulative: bool = False
    """Count the steps that the learner has had already, so asking again does only what is left."""

    @model_validator(mode="after")
    def _counts_only_steps(self) -> Self:
        if self.cumulative and (self.matches or self.seconds or self.target_return is not None):
            raise ValueError("a `cumulative` budget counts `steps`, and can have no other limit")
        return self


class TrainRequest(TrainingBudget):
    """With no `steps`, `matches` or `seconds`, the limit is the league's `training.steps`."""

    kind: Literal["train"] = "train"
    player: Name = DEFAULT_LEARNER
    start: SnapshotName | None = None
    """The snapshot whose network a new learner starts from."""
    role: Name | None = None
    seed: Natural | None = None


class EvaluateRequest(Form):
    kind: Literal["evaluate"] = "evaluate"
    matches: Annotated[int, Field(ge=1, le=10**9)] = 200
    """Rounded up to whole rounds."""
    mode: Literal["pvp", "pve"] | None = None
    """Unset: the league's `rating.mode`. Matches in the other mode are not rated."""
    snapshots: SnapshotNames = ()
    """Only these play. Empty: all that are active."""
    role: Name | None = None
    seed: Natural | None = None


class ReplayRequest(Form):
    """A match on record, played again, or a new one among some snapshots."""

    kind: Literal["replay"] = "replay"
    match: Id | None = None
    snapshots: SnapshotNames = ()
    task: Annotated[str, Field(min_length=1, max_length=300)] | None = None
    """A task for every seat: its name, or a part that no other's has."""
    mode: Literal["pvp", "pve"] | None = None
    role: Name | None = None
    seed: Natural | None = None

    @model_validator(mode="after")
    def _one_or_the_other(self) -> Self:
        if self.match and (self.snapshots or self.task or self.mode or self.seed is not None):
            raise ValueError("a match on record has its own snapshots, tasks, mode and seed")
        if not (self.match or self.snapshots):
            raise ValueError("name a `match` to play again, or the `snapshots` for a new one")
        return self


class GateRequest(GateSettings):
    """A sequential test of whether `candidate` is better than `against`."""

    kind: Literal["gate"] = "gate"
    candidate: SnapshotName
    against: SnapshotName
    promote: bool = False
    """If it was uploaded as a candidate and passes, put it on the leaderboard."""
    role: Name | None = None
    seed: Natural | None = None


class ExploitRequest(Form):
    """Train a fresh attacker against one snapshot, and measure how much it wins."""

    kind: Literal["exploit"] = "exploit"
    snapshot: SnapshotName
    steps: Count | None = None
    """The attacker's training. Unset: the league's `training.steps`."""
    matches: Annotated[int, Field(ge=4, le=10**7)] | None = None
    """That measure it. Unset: 10 times `opponents.payoff_matches`."""
    role: Name | None = None
    """The snapshot's."""
    attacker_role: Name | None = None
    """Unset: the same if its seats compete, and else the first other."""
    seed: Natural | None = None


AnyRequest = TrainRequest | EvaluateRequest | ReplayRequest | GateRequest | ExploitRequest
JobRequest = Annotated[AnyRequest, Field(discriminator="kind")]


class Replay(Record):
    kind: Literal["replay"] = "replay"
    lineup: list[int]
    seed: int
    scores: list[float]
    confirmed: bool | None
    """Whether a match on record came out the same."""
    reason: str | None
    """Why it did not."""
    native: Digest | None
    """The SHA-256 of the match in the game's own format, if it has one."""
    film: Digest | None = None
    """The SHA-256 of the frames that the dashboard shows."""


class GateResult(Evidence):
    kind: Literal["gate"] = "gate"
    candidate: str
    against: str


class ExploitResult(Record):
    """A lower bound: a longer or a cleverer attack may win more."""

    kind: Literal["exploit"] = "exploit"
    target: str
    attacker: int
    """Its snapshot, which is kept and never rated."""
    steps: int
    matches: int
    score: Estimate
    """The attacker's, in a match."""
    win_rate: Estimate | None
    """With a tie as half. Null if they are in different roles."""
    replays: list[int]
    """Some of its best matches."""


AnyResult = Replay | GateResult | ExploitResult
JobResult = Annotated[AnyResult, Field(discriminator="kind")]


class Job(Record):
    id: int
    league: str
    kind: JobKind
    state: JobState
    role: str | None = None
    player: str | None
    snapshot: int | None
    """The one that it admits or places, or the last that it took."""
    seed: int | None = None
    """All of its chance comes from this. A final's is not shown."""
    attempt: int
    """Counts every claim: each part of a long job, and each retry."""
    worker: str | None
    replicas: dict[str, int] = Field(default={})
    """While a part trains: how many of its replicas each worker was asked to run."""
    progress: Progress
    waiting_for: str | None
    """Why no worker has it."""
    error: str | None
    notes: list[str] = Field(default=[])
    """The latest faults that it has met, and what was done about them."""
    result: JobResult | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def open(self) -> bool:
        return self.state in OPEN_STATES


class JobLog(Record):
    attempt: int
    worker: str
    text: str
