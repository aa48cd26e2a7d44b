"""How a job ran, and how a snapshot was trained: all that is needed to do it again."""

from itertools import pairwise

from pydantic import Field

from selfplay_league.core.progress import Budget
from selfplay_league.core.records import Record
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.spec import Options
from selfplay_league.wire.fleet import Label
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.setting_changes import SettingChange, changed_settings


class Versions(Record):
    """Of the process that did the work. Null where a worker of release 0.1.0 did not say."""

    product: Label | None = None
    game: Label | None = None
    plugin: Label | None = None
    """The start of a plugin file's SHA-256, or the version of the package that has the plugin."""
    torch: Label | None = None
    python: Label | None = None

    @property
    def listed(self) -> list[str]:
        return [f"{name} {version}" for name, version in self if version]


class Conditions(Record):
    """What a part ran under."""

    settings: LeagueSettings
    """In training they are the learner's own, with the values that a population gave it."""
    curriculum: int
    replicas: int
    """Those that took part, which may be fewer than `training.replicas`."""
    device: str
    versions: Versions


class Stage(Record):
    """Parts of one job that ran under the same conditions."""

    job: int
    work: WorkKind
    role: str
    player: str | None
    seed: int
    """The job's. Each part's own is drawn from it."""
    request: Options | None
    """As a user sent it. The service's own jobs have none."""
    budget: Budget | None
    """Of the whole job, if these parts trained."""
    start: int
    end: int
    """They are the learner's steps in all if these parts trained, and else the job's."""
    ends_job: bool
    cut_short: bool
    """Whether time or a stopping worker ended a part's training, which no seed repeats."""
    rivals: list[str] = Field(default=[])
    """The other players, except bots, whose snapshots it trained against."""
    conditions: Conditions


class Provenance(Record):
    league: str
    game: str | None
    options: Options
    plugin: str | None
    stages: list[Stage]
    """Oldest first. A snapshot's go back through each snapshot that its weights descend from."""
    upload: str | None = None
    """The uploaded snapshot with which those weights began, if they did."""
    unrecorded_steps: int = 0
    """Those that release 0.1.0 trained them for. It kept no such record."""

    def setting_changes(self) -> list[list[SettingChange]]:
        """For each stage, since the one before. The first is compared with a new league."""
        new_league = LeagueRequest(name=self.league, game=self.game, plugin=self.plugin)
        in_turn = [new_league.settings(), *(stage.conditions.settings for stage in self.stages)]
        return [changed_settings(was, now) for was, now in pairwise(in_turn)]
