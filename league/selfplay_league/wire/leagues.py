"""Leagues, their snapshots and their results."""

from datetime import date, datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, field_validator, model_validator

from selfplay_league.core.errors import BadInput
from selfplay_league.core.leaderboard import Disagreement, FitStatus, LeagueMeasure, Standing
from selfplay_league.core.libraries import GAMES_WITH_TASKS, entry_of, league_defaults, library_of
from selfplay_league.core.members import check_population
from selfplay_league.core.names import unknown
from selfplay_league.core.plays import Plays
from selfplay_league.core.presets import overlaid
from selfplay_league.core.records import Form, Name, Record
from selfplay_league.core.settings import BUILT_IN_SAMPLERS, NEW_SUBMISSION_RULES, LeagueSettings
from selfplay_league.core.spec import GameSpec, Mode, Options
from selfplay_league.play.forfeits import Forfeit
from selfplay_league.training.algorithms import built_in_algorithms

T = TypeVar("T")

LeagueState = Literal["pending", "ready", "rejected"]
SnapshotState = Literal["pending", "active", "rejected", "retired"]
IN_PLAY: tuple[SnapshotState, ...] = ("pending", "active")
Purpose = Literal["rated", "imported", "trial", "gate", "exploit"]


class Page(Record, Generic[T]):
    # `Page[X]` has no source, and pydantic's search for it took a fifth of the API's start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: str | None = Field(description="Pass it as `cursor` to get the next page.")


class LeaderboardPage(Page[Standing]):
    measure: LeagueMeasure = Field(default="wins", description="What `rank` and `p_best` go by.")
    disagreement: Disagreement | None = Field(
        default=None, description="Set if the other measure would put another snapshot first."
    )
    fit: FitStatus = Field(default=FitStatus(), description="Whether the ratings are up to date.")


class LeagueRequest(LeagueSettings):
    """A league file, or the body that creates a league."""

    name: Name
    """Letters, digits, `_`, `.` and `-`."""
    game: Annotated[str, Field(max_length=200)] | None = None
    """A library and one of its games, like `openspiel:connect_four`. Unset: it imports results."""
    options: Options = Field(default={})
    """The game's own options, like `{rows = 5}`."""
    plugin: Name | None = None
    """The plugin that the league needs. Only workers that were started with it take its jobs."""
    public: bool = False
    """Let anyone read the leaderboard without a token."""
    preset: (
        Literal[
            "plain", "fictitious", "prioritised", "psro", "five", "alphastar", "alphazero", "mmd"
        ]
        | None
    ) = None
    """A whole method of league training. The file's own settings override it."""

    def settings(self) -> LeagueSettings:
        """Its tables alone, without what says which league it is."""
        return LeagueSettings(**LeagueSettings.known(dict(self)))

    @model_validator(mode="before")
    @classmethod
    def _over_the_defaults(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        given = {
            key: value.model_dump(exclude_unset=True) if isinstance(value, Form) else value
            for key, value in fields.items()
        }
        # What a client of release 0.1.0 leaves out then has the field's own default, which is what
        # that release did. So its programs get the league that they expect, and its workers run it.
        if _is_from_a_client(given):
            return given
        given = overlaid({"submissions": dict(NEW_SUBMISSION_RULES)}, given)
        return overlaid(league_defaults(str(fields.get("game")), fields.get("preset")), given)

    def _shared_and_learners_settings(self) -> list[LeagueSettings]:
        return [self, *map(self.of_learner, self.learners)]

    @model_validator(mode="after")
    def _has_its_samplers(self) -> Self:
        for each in self._shared_and_learners_settings():
            others = sorted(each.opponents.shares.keys() - set(BUILT_IN_SAMPLERS))
            if others and not self.plugin:
                cause = unknown("sampler", others[0], BUILT_IN_SAMPLERS)
                raise ValueError(f"opponents.sampler: {cause}")
            if len(others) > 1:
                raise ValueError(
                    "opponents.sampler: a mixture can have only one of a plugin's samplers, and "
                    f"{' and '.join(map(repr, others))} are not built in"
                )
        return self

    @model_validator(mode="after")
    def _has_the_plugin_it_needs(self) -> Self:
        if self.plugin:
            return self
        for each in self._shared_and_learners_settings():
            needs = {
                "game": str(self.game).startswith("plugin:"),
                "network.module": each.network.module,
                "play.metrics": each.play.metrics,
                "training.reward": each.training.reward,
                "training.algorithm": each.training.algorithm not in (None, *built_in_algorithms()),
            }
            for setting, needs_plugin in needs.items():
                if needs_plugin:
                    raise ValueError(
                        f"{setting} names something in a plugin, so `plugin` must name that"
                    )
        return self

    @model_validator(mode="after")
    def _can_hold_its_final(self) -> Self:
        if self.competition.deadline and not self.game:
            raise ValueError("competition.deadline needs a `game`, in which to play the final")
        return self

    @model_validator(mode="after")
    def _has_maps_to_hold_out(self) -> Self:
        if self.play.held_out_maps and not (self.game and entry_of(self.game).map_option):
            raise ValueError(f"play.held_out_maps: {self.game or 'this league'} has no maps")
        return self

    @model_validator(mode="after")
    def _has_its_shaping(self) -> Self:
        if shaping := self.play.shaping:
            known = entry_of(self.game).shapings if self.game else ()
            if not known:
                raise ValueError(
                    f"play.shaping: {self.game or 'this league'} has no sets of rewards; a "
                    "plugin can shape them by training.reward"
                )
            if shaping not in known:
                raise ValueError(f"play.shaping: {unknown('set of rewards', shaping, known)}")
        return self

    @model_validator(mode="after")
    def _has_tasks_to_rank_by(self) -> Self:
        if self.rating.measure != "tasks":
            return self
        if self.game not in GAMES_WITH_TASKS:
            raise ValueError(
                f'rating.measure = "tasks" needs held-out tasks, which only '
                f"{' and '.join(GAMES_WITH_TASKS)} have"
            )
        if self.play.score not in (None, "info:score"):
            raise ValueError(
                f'rating.measure = "tasks" rates progress at tasks, and play.score asks for '
                f"{self.play.score!r}; leave out one of them"
            )
        return self

    @model_validator(mode="after")
    def _has_a_sound_population(self) -> Self:
        try:
            check_population(self)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return self

    @field_validator("game")
    @classmethod
    def _names_a_library(cls, game: str | None) -> str | None:
        try:
            if game is not None:
                library_of(game)
        except BadInput as error:
            raise ValueError(str(error)) from None
        return game


def _is_from_a_client(fields: dict[str, Any]) -> bool:
    """A client fills in the defaults itself, and sends even the settings that are unset."""
    match fields:
        case {
            "plugin": _,
            "preset": _,
            "play": {"score": _, "max_steps": _, "cooperative": _, "metrics": _},
            "training": {"reward": _, "algorithm": _},
        }:
            return True
    return False


class LeagueChange(Form):
    """What is left out stays as it is."""

    public: bool | None = None
    paused: bool | None = None
    settings: Options = Field(default={})
    """Tables of the league file, like `{"ppo": {"learning_rate": 0.001}}`."""
    replace: bool = False
    """Take `settings` as the whole file, so that what they leave out goes back to its default."""

    @field_validator("settings", mode="before")
    @classmethod
    def _with_the_deadline_as_text(cls, settings: Any) -> Any:
        """TOML and Python have times, and JSON has none."""
        match settings:
            case {"competition": {"deadline": date() as deadline}}:
                return overlaid(settings, {"competition": {"deadline": deadline.isoformat()}})
        return settings


class League(Record):
    name: str
    game: str | None
    options: Options
    plugin: str | None
    public: bool
    paused: bool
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
    """Why it was rejected, retired or set aside."""
    set_aside: str | None = None
    """Why it plays no matches for now. It keeps its state and its rating."""
    notes: list[str]
    steps: int | None
    """How long its learner had trained."""
    parent: int | None
    """What its learner took before it, started from or copied, or the one whose weights it has."""
    frozen_seats: int
    """Seats that it has filled in finished training matches."""
    frozen_steps: int
    """Decisions that it has made in frozen seats."""
    forfeits: int
    """Matches in which it has forfeited a seat."""
    last_forfeit: str | None
    """Why it last did."""
    is_candidate: bool = False
    """Whether it was uploaded only for the gate. Once checked it is `retired`, with no rating."""
    seconds_per_match: float | None = None
    """The mean of its own time in a match, if it is timed. That of source includes loading."""
    created_at: datetime
    plays: str | None = None
    """`greedy`, or a search like `search-100`. Null if it samples, or is no network."""

    @property
    def fate(self) -> str:
        """Of one that was rejected or retired."""
        return f"{self.name} was {self.state}: {self.reason}"


class VariantRequest(Form):
    """The weights of a snapshot, to be entered again and play in another way."""

    plays: Plays
    """`sampling`, `greedy`, or a search of so many simulations, like `search-100`."""
    player: Name | None = None
    """The entrant that it is entered under. Unset: such as `main-greedy`."""


class Match(Record):
    id: int
    league: str
    role: str
    round: int
    job: int | None
    purpose: Purpose
    mode: Mode
    curriculum: int
    game_version: str | None
    device: str | None
    seed: int | None
    lineup: list[int]
    """A snapshot's id for each seat."""
    scores: list[float]
    rated: list[int]
    """The contenders' seats. The others were filled by their partners."""
    metrics: list[dict[str, float]]
    """The league's own, for each seat, if it has any."""
    steps: int
    digests: dict[int, str]
    """Of the checkpoints that played, by snapshot."""
    forfeits: list[Forfeit]
    labels: list[tuple[str | None, str | None]] | None
    """In an imported match, each place's seat and team, if its file named any."""
    date: str | None = None
    """As an imported match's file had it."""
    label: str | None = None
    """What an imported match's file called it."""


class Metric(Record):
    """Means over a span of a learner's training."""

    id: int
    job: int
    player: str
    role: str
    steps: int
    """How long the learner had trained by its end."""
    values: dict[str, float]
    snapshot: int | None
    """The one taken at that point, if one was."""
