"""The workers' protocol: an order goes out with a claim, and its outcome comes back."""

from typing import Annotated, Literal

from pydantic import Field

from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.exhibitions import Decision, Position
from selfplay_league.core.plays import SAMPLING, Plays
from selfplay_league.core.progress import Budget, Measurement, Progress, SeatUsage
from selfplay_league.core.records import Digest, Id, Name, Natural, Record
from selfplay_league.core.replicas import Attendance, Rendezvous, TcpPort
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import GameSpec, Mode, Options
from selfplay_league.core.task_results import TaskReport
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.matchmaking.opponents import Candidate
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.policies.confined.activity import PRINTED_CHARACTERS
from selfplay_league.wire.fleet import Label
from selfplay_league.wire.provenance import Versions

LOG_CHARACTERS = 32_000

Printed = Annotated[str, Field(max_length=PRINTED_CHARACTERS)]
Format = Annotated[int, Field(ge=1, le=1000)]
SamplerWeights = dict[Natural, Annotated[float, Field(ge=0)]]  # by snapshot


class SnapshotRef(Record):
    """A snapshot, as a worker needs to know it. A bot has no digest, and goes by its name."""

    id: int
    name: str
    role: str
    digest: Digest | None


class _Order(Record):
    kind: str
    game: str
    options: Options
    plugin: str | None
    settings: LeagueSettings
    spec: GameSpec | None
    """As the league knows the game, once it does."""
    curriculum: Digest | None = None
    curriculum_version: int = 0

    def files(self) -> list[str]:
        """The digests of what the job reads."""
        return [digest for digest in (self.curriculum, *self._reads()) if digest]

    def seated(self) -> list[SnapshotRef]:
        """The snapshots that play in it, other than an upload on trial."""
        return []

    def is_answered_by(self, outcome_kind: str) -> bool:
        return outcome_kind == self.kind

    def _reads(self) -> list[str | None]:
        return [each.digest for each in self.seated()]


class DescribeOrder(_Order):
    kind: Literal["describe"] = "describe"


class AdmitOrder(_Order):
    kind: Literal["admit"] = "admit"
    role: str
    snapshot: int
    upload: Digest
    upload_options: UploadOptions = UploadOptions()
    trial: list[Fixture]

    def _reads(self) -> list[str | None]:
        return [self.upload, self.upload_options.normaliser_file]


class TrainOrder(_Order):
    kind: Literal["train"] = "train"
    role: str
    budget: Budget
    done: Progress
    seed: int
    learner: Digest | None
    """Its saved state, unless it is new."""
    start: Digest | None = None
    """The checkpoint that a new one starts from."""
    previous: Digest | None = None
    """Its last snapshot's, to see how far it has moved."""
    player: str = ""
    opponents: list[SnapshotRef]
    shares: dict[int, float] = Field(default={})
    """Of their roles' frozen seats. Empty: even."""
    candidates: list[Candidate] | None = None
    """Where these are given, the worker only has the plugin's sampler weigh them. It then claims
    the job again, and gets the part with its opponents drawn by those weights."""
    pairs: list[tuple[int, int]] = Field(default=[])
    """Always empty. It is kept for 0.1.0's workers."""
    life: int | None = None
    """Steps since its reset, if it is reset after every snapshot."""
    snapshot_in: int
    """Steps until the next snapshot is due."""

    def seated(self) -> list[SnapshotRef]:
        return self.opponents

    def is_answered_by(self, outcome_kind: str) -> bool:
        return outcome_kind == "train" or (outcome_kind == "weigh" and bool(self.candidates))

    def _reads(self) -> list[str | None]:
        return [self.learner, self.start, self.previous, *super()._reads()]


class EvaluateOrder(_Order):
    kind: Literal["evaluate"] = "evaluate"
    role: str
    budget: Budget
    done: Progress
    snapshots: list[SnapshotRef]
    rounds: list[list[Fixture]]
    mode: Mode = "pvp"
    wants_round_tasks: bool = False

    def seated(self) -> list[SnapshotRef]:
        return self.snapshots


class ReplayOrder(_Order):
    kind: Literal["replay"] = "replay"
    snapshots: list[SnapshotRef]
    fixture: Fixture
    mode: Mode
    task: str | None

    def seated(self) -> list[SnapshotRef]:
        return self.snapshots


class PlayOrder(_Order):
    """Take an exhibition up to the person's next turn."""

    kind: Literal["play"] = "play"
    snapshots: list[SnapshotRef]
    fixture: Fixture
    decisions: list[Decision]

    def seated(self) -> list[SnapshotRef]:
        return self.snapshots


Order = Annotated[
    DescribeOrder | AdmitOrder | TrainOrder | EvaluateOrder | ReplayOrder | PlayOrder,
    Field(discriminator="kind"),
]


class Result(Record):
    """How one fixture ended."""

    scores: list[float]
    metrics: list[dict[str, float]]
    steps: Natural
    forfeits: list[Forfeit] = Field(default=[])


class SourceReport(Record):
    """What one source submission did in a part, or the time that a network took."""

    seconds: Annotated[float, Field(ge=0, le=1e9)]
    """Its own, with loading."""
    printed: Printed = ""


class _Outcome(Record):
    def files(self) -> list[str]:
        """The digests of what the job wrote. They are uploaded before the outcome is sent."""
        return []


class Described(_Outcome):
    kind: Literal["describe"] = "describe"
    spec: GameSpec


class Played(_Outcome):
    game_version: str
    device: str = "cpu"
    results: list[Result]
    """Of the first rounds' fixtures, in their order."""
    sources: dict[Id, SourceReport] = Field(default={})
    """By snapshot."""
    versions: Versions | None = None


class Admitted(Played):
    kind: Literal["admit"] = "admit"
    checkpoint: Digest
    notes: list[str]
    knows_embedding: bool = False
    """Whether the checkpoint records what made its task vectors."""
    is_source: bool = False
    why_untrainable: str | None = None
    weights_digest: Digest | None = None
    """Of its tensors alone, if it has any. Another source or manifest does not change it."""
    plays: Plays = SAMPLING
    format: Format = 1
    """That of the checkpoint."""

    def files(self) -> list[str]:
        return [self.checkpoint]


class Trained(_Outcome):
    kind: Literal["train"] = "train"
    learner: Digest
    checkpoint: Digest | None
    """There when a snapshot is due."""
    format: Format = 1
    """That of this learner's checkpoints."""
    progress: Progress
    usage: list[SeatUsage]
    measurements: list[Measurement]
    tasks: TaskReport = TaskReport()
    attendance: Attendance = Attendance()
    device: Label | None = None
    versions: Versions | None = None
    margins: list[tuple[int, int, float]] = Field(default=[])
    """From 0.1.0's workers. They are passed over, since evaluation parts measure them."""
    plugin_weights: SamplerWeights | None = None
    """From 0.1.0's workers, which train first and weigh the order's candidates afterwards."""

    def files(self) -> list[str]:
        return [digest for digest in (self.learner, self.checkpoint) if digest]


class Weighed(_Outcome):
    kind: Literal["weigh"] = "weigh"
    weights: SamplerWeights


class Evaluated(Played):
    kind: Literal["evaluate"] = "evaluate"
    tasks: dict[Id, TaskReport] = Field(default={})
    """By snapshot."""
    round_tasks: list[dict[Id, TaskReport]] = Field(default=[])
    """The same for each round by itself, if the order wants that."""


class Replayed(Played):
    kind: Literal["replay"] = "replay"
    native: Digest | None
    film: Digest | None = None

    def files(self) -> list[str]:
        return [digest for digest in (self.native, self.film) if digest]


class PlayedOn(_Outcome):
    kind: Literal["play"] = "play"
    position: Position
    decisions: list[Decision]
    awaited: Decision | None
    """The person's next, still without its action. Null once the match is over."""


class Refused(_Outcome):
    """The job cannot work as it was asked, as far as this worker can tell."""

    kind: Literal["refused"] = "refused"
    error: str
    snapshot: Id | None = None
    """The one snapshot at fault, if there is one. The job can go on without it."""
    input_at_fault: bool = True
    """False if the game misbehaved, or the worker ran out of memory."""
    printed: Printed = ""
    """By that snapshot, if it is source."""


class Crashed(_Outcome):
    """The attempt went wrong, and another may not."""

    kind: Literal["crashed"] = "crashed"
    error: str


class HandedBack(_Outcome):
    """The worker is stopping, or its disk has failed. That is not held against the job."""

    kind: Literal["handed back"] = "handed back"
    error: str | None = None


Outcome = Annotated[
    Described
    | Admitted
    | Trained
    | Weighed
    | Evaluated
    | Replayed
    | PlayedOn
    | Refused
    | Crashed
    | HandedBack,
    Field(discriminator="kind"),
]
Log = Annotated[str, Field(max_length=LOG_CHARACTERS)]


class ClaimRequest(Record):
    worker: Name
    device: Label = "cpu"
    """The one that the job would run on."""
    rendezvous_port: TcpPort | None = None
    """Where the job's process would listen for other replicas. Unset: it trains alone."""
    generation: int = 1
    """Which parts it can run: 1 in release 0.1.0, and 2 since."""


class Claim(Record):
    attempt: int
    lease_seconds: float
    heartbeat_seconds: float
    """The pause between heartbeats, which is longer in a large fleet."""
    order: Order
    rendezvous: Rendezvous | None = None
    """Set if other replicas are invited to this part."""


class Follower(Record):
    """A replica other than the leader."""

    place: int
    device: str


class Invitation(Record):
    """Asks a worker to run replicas in a part that is under way. It lasts as long as the part."""

    job: int
    attempt: int
    rendezvous: Rendezvous
    followers: list[Follower]
    order: TrainOrder


class Invitations(Record):
    items: list[Invitation]


class InvitationsRequest(Record):
    known: Annotated[list[str], Field(max_length=4096)] = Field(default=[])
    """The rendezvous keys of the invitations that the worker has had, and thinks still stand."""
    wait: Annotated[float, Field(ge=0, le=30)] = 0
    """Seconds to wait for that to change."""


class ReplicaFault(Record):
    worker: Name
    error: Annotated[str, Field(max_length=2000)]


class Heartbeat(Record):
    attempt: Natural
    progress: Progress | None = None
    log: Log | None = None
    """The end of the attempt's output, if that has changed."""


class Finish(Record):
    attempt: Natural
    outcome: Outcome
    log: Log = ""
