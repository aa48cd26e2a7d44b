"""Jobs, as users ask for them and watch them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.names import DEFAULT_LEARNER
from selfplay_league.records import Form, Name, Natural, Record
from selfplay_league.training.progress import Budget, Progress

JobKind = Literal["describe", "admit", "train", "evaluate"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]

OPEN_STATES: tuple[JobState, ...] = ("queued", "running")


class TrainRequest(Budget):
    """With neither `steps` nor `matches`, the limit is the league's `training.steps`."""

    kind: Literal["train"] = "train"
    player: Name = DEFAULT_LEARNER
    role: Name | None = None
    seed: Natural | None = None


class EvaluateRequest(Form):
    kind: Literal["evaluate"] = "evaluate"
    matches: Annotated[int, Field(ge=1, le=10**9)] = 200
    """Rounded up to whole rounds."""
    role: Name | None = None
    seed: Natural | None = None


JobRequest = Annotated[TrainRequest | EvaluateRequest, Field(discriminator="kind")]


class Job(Record):
    id: int
    league: str
    kind: JobKind
    state: JobState
    player: str | None
    snapshot: int | None
    """The one that it admits or places, or the last that it took."""
    attempt: int
    """Counts every claim: each part of a long job, and each retry."""
    worker: str | None
    progress: Progress
    waiting_for: str | None
    """Why no worker has it."""
    error: str | None
    created_at: datetime
    finished_at: datetime | None

    @property
    def open(self) -> bool:
        return self.state in OPEN_STATES


class JobLog(Record):
    attempt: int
    worker: str
    text: str
