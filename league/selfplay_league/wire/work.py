"""The workers' protocol: an order goes out with a claim, and its outcome comes back."""

from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.games.spec import GameSpec, Options
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.records import Digest, Id, Name, Natural, Record
from selfplay_league.settings import LeagueSettings
from selfplay_league.training.progress import Budget, Measurement, Progress, SeatUsage

LOG_CHARACTERS = 32_000


class Entrant(Record):
    """A snapshot, as a worker needs to know it. A bot has no digest, and goes by its name."""

    id: int
    name: str
    role: str
    digest: Digest | None


class _Order(Record):
    game: str
    options: Options
    plugin: str | None
    settings: LeagueSettings
    spec: GameSpec | None
    """As the league knows the game, once it does."""

    def files(self) -> list[str]:
        """The digests of what the job reads."""
        return []


class DescribeOrder(_Order):
    kind: Literal["describe"] = "describe"


class AdmitOrder(_Order):
    kind: Literal["admit"] = "admit"
    role: str
    snapshot: int
    upload: Digest
    trial: list[Fixture]

    def files(self) -> list[str]:
        return [self.upload]


class TrainOrder(_Order):
    kind: Literal["train"] = "train"
    role: str
    budget: Budget
    done: Progress
    seed: int
    learner: Digest | None
    """Its saved state, unless it is new."""
    opponents: list[Entrant]
    snapshot_in: int
    """Steps until the next snapshot is due."""

    def files(self) -> list[str]:
        digests = [self.learner, *(opponent.digest for opponent in self.opponents)]
        return [digest for digest in digests if digest]


class EvaluateOrder(_Order):
    kind: Literal["evaluate"] = "evaluate"
    role: str
    budget: Budget
    done: Progress
    entrants: list[Entrant]
    rounds: list[list[Fixture]]

    def files(self) -> list[str]:
        return [entrant.digest for entrant in self.entrants if entrant.digest]


Order = Annotated[
    DescribeOrder | AdmitOrder | TrainOrder | EvaluateOrder, Field(discriminator="kind")
]


class Result(Record):
    """How one fixture ended."""

    scores: list[float]
    metrics: list[dict[str, float]]
    steps: Natural


class _Outcome(Record):
    def files(self) -> list[str]:
        """The digests of what the job wrote. They are uploaded before the outcome is sent."""
        return []


class Described(_Outcome):
    kind: Literal["describe"] = "describe"
    spec: GameSpec


class Admitted(_Outcome):
    kind: Literal["admit"] = "admit"
    checkpoint: Digest
    notes: list[str]
    game_version: str
    results: list[Result]

    def files(self) -> list[str]:
        return [self.checkpoint]


class Trained(_Outcome):
    kind: Literal["train"] = "train"
    learner: Digest
    checkpoint: Digest | None
    """There when a snapshot is due."""
    progress: Progress
    usage: list[SeatUsage]
    measurements: list[Measurement]

    def files(self) -> list[str]:
        return [digest for digest in (self.learner, self.checkpoint) if digest]


class Evaluated(_Outcome):
    kind: Literal["evaluate"] = "evaluate"
    game_version: str
    results: list[Result]
    """Of the first rounds' fixtures, in their order."""


class Refused(_Outcome):
    """The job cannot work as it was asked, so it is not tried again."""

    kind: Literal["refused"] = "refused"
    error: str
    snapshot: Id | None = None
    """The one snapshot at fault, if there is one. The job can go on without it."""
    input_at_fault: bool = True
    """False if the game misbehaved, or the worker ran out of memory."""


class Crashed(_Outcome):
    """The attempt went wrong, and another may not."""

    kind: Literal["crashed"] = "crashed"
    error: str


class HandedBack(_Outcome):
    """The worker is stopping, or its disk has failed. That is not held against the job."""

    kind: Literal["handed back"] = "handed back"
    error: str | None = None


Outcome = Annotated[
    Described | Admitted | Trained | Evaluated | Refused | Crashed | HandedBack,
    Field(discriminator="kind"),
]
Log = Annotated[str, Field(max_length=LOG_CHARACTERS)]


class ClaimRequest(Record):
    worker: Name


class Claim(Record):
    attempt: int
    lease_seconds: float
    order: Order


class Heartbeat(Record):
    attempt: Natural
    progress: Progress | None = None
    log: Log | None = None
    """The end of the attempt's output, if that has changed."""


class Finish(Record):
    attempt: Natural
    outcome: Outcome
    log: Log = ""
