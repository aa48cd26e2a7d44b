"""Workers, the queues that they serve, and tokens."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from selfplay_league.core.records import Form, Name, Record
from selfplay_league.wire.jobs import WorkKind

Scope = Literal["admin", "worker", "read", "submit", "join", "gate"]
Label = Annotated[str, Field(max_length=200)]

# What a worker can run: 1 in release 0.1.0, and 2 in 0.2.0. Each runs all that earlier ones do.
GENERATION = 2


def queue_name(
    kind: WorkKind,
    library: str,
    plugin: str | None = None,
    gpu: bool = False,
    confined: bool = False,
    generation: int = 1,
) -> str:
    """A queue for each kind of work and requirement, so a worker is handed only what it can run."""
    name = f"{kind}.{library}"
    if gpu:
        name += ".gpu"
    if confined:
        name += ".confined"
    if generation > 1:
        name += f".g{generation}"
    return f"{name}+{plugin}" if plugin else name


def generation_of(queue: str) -> int:
    mark = re.search(r"\.g(\d+)$", queue.partition("+")[0])
    return int(mark[1]) if mark else 1


def is_for_play(queue: str) -> bool:
    """Whether a worker's slot for exhibitions serves it, and none of its other slots."""
    return queue.startswith("play.")


def own_queue(worker: str, for_play: bool = False) -> str:
    """For jobs that must get past the other workers on their usual queue."""
    return f"play.worker.{worker}" if for_play else f"worker.{worker}"


class WorkerReport(Record):
    version: Label
    devices: list[Label]
    """One for each job that it runs at once, beside an exhibition's."""
    games: dict[Label, Label]
    """The game libraries installed, and their versions."""
    plugins: list[Label] = Field(default=[])
    queues: list[Label]
    unconfined: Annotated[str, Field(max_length=1000)] | None = None
    """Why it takes no jobs of leagues that allow source, if it does not."""
    plugin_versions: dict[Label, Label] = Field(default={})
    """The start of a plugin file's SHA-256, or the version of the package that has the plugin."""
    unusable_devices: list[Annotated[str, Field(max_length=1000)]] = Field(default=[])
    """For each GPU that it does not offer, why."""
    has_own_queue: bool = False
    """Whether it also takes jobs from `worker.NAME`."""
    replica_devices: Annotated[list[Label], Field(max_length=4096)] = Field(default=[])
    """One for each replica that it has room for: its GPUs, or else its cores."""
    replica_address: Label = ""
    """Where its replicas listen."""
    joins_others: bool = False
    """Whether its replicas may form groups with those of other workers."""


class Presence(Record):
    live_seconds: float
    """How long a report counts."""


class Worker(WorkerReport):
    name: str
    live: bool
    seen_at: datetime
    jobs: list[int]
    """Those that it holds now."""
    set_aside: str | None = None
    """Why it is kept from some jobs, if it is."""


class TokenRequest(Form):
    scope: Scope
    label: Label = ""
    league: Name | None = None
    player: Name | None = None
    daily_uploads: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """New snapshots allowed in any 24 hours; 10 unless set. A join key passes it on."""
    max_entrants: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """How many may join with a join key."""

    @model_validator(mode="after")
    def _is_bound_as_its_scope_needs(self) -> Self:
        if self.scope in ("submit", "gate") and not (self.league and self.player):
            raise ValueError(f"a {self.scope} token needs a league and a player")
        if self.scope == "join" and (self.player or not (self.league and self.max_entrants)):
            raise ValueError("a join key needs a league and max_entrants, and takes no player")
        if self.scope != "join" and self.max_entrants:
            raise ValueError("only a join key takes max_entrants")
        is_bound = self.league or self.player or self.daily_uploads
        if is_bound and self.scope not in ("submit", "join", "gate"):
            raise ValueError(
                "only a submit token, a gate token or a join key takes a league, a player or "
                "daily_uploads"
            )
        return self


class Token(Record):
    id: int
    scope: Scope
    label: str
    league: str | None
    player: str | None
    daily_uploads: int | None
    created_at: datetime
    revoked_at: datetime | None
    max_entrants: int | None = None
    """How many may join with it, if it is a join key."""
    joined_with: int | None = None
    """The join key that it was got with."""


class NewToken(Token):
    secret: str
    """Shown this once: the server keeps only its hash."""
