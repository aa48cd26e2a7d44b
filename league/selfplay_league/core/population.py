"""The [population] table of a league file. The docstring under each setting is its line of help."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from selfplay_league.core.presets import Fields
from selfplay_league.core.ranges import Number, Range
from selfplay_league.core.records import ANSWER, Count, Form, Name, Share

# What one member trains with, by keys like `ppo.learning_rate`.
Values = dict[str, Number]

_MOST_MEMBERS = 64
ALGORITHM_TABLES = ("ppo", "mmd", "alphazero")
_OTHERS_WITH_RANGES = ("opponents.mirror", "opponents.window")


class PopulationSettings(Form):
    members: tuple[Name, ...] | int = ()
    """How many learners it has, from `member-1` on, or their names. Empty: all of `learners`."""
    ranges: dict[str, dict[str, Range]] = Field(default={})
    """The settings that it tunes, each with its range, like `ppo.learning_rate = [1e-5, 1e-2]`."""
    interval: Count | None = None
    """Each member's steps between contests. Unset: the league's `training.snapshot_every`."""
    matches: Annotated[int, Field(ge=2, le=5000)] | None = None
    """Rated matches that each member plays in a contest. Unset: 5 x `rating.placement_matches`."""
    share: Annotated[float, Field(ge=0, le=0.5)] = 0.25
    """This share from the bottom may copy this share from the top. 0 holds no contests."""
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    """How sure a contest must be that a member is behind a leader, for it to copy that one."""
    step: Share = 0.1
    """The share of its range by which each setting of the bottom share moves, up or down."""
    resample: Share = 0.25
    """The chance that such a setting is instead drawn afresh from its whole range."""

    @field_validator("members", mode="before")
    @classmethod
    def _is_a_count_or_names(cls, given: Any) -> Any:
        if not isinstance(given, int | list | tuple) or isinstance(given, bool):
            raise ValueError(f"give a whole number or a list of names, not {given!r:.60}")
        count = given if isinstance(given, int) else len(given)
        means_all_learners = given in ([], ())
        if not means_all_learners and not 2 <= count <= _MOST_MEMBERS:
            raise ValueError(f"a population has 2 to {_MOST_MEMBERS} members, not {count}")
        return given

    @field_validator("ranges", mode="before")
    @classmethod
    def _of_settings_that_can_change(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or info.context == ANSWER:
            return given
        # `false` is how a retune takes a range away, since TOML has no null.
        ranges = {key: each for key, each in by_key(given).items() if each is not False}
        for key in ranges:
            table, dot, _ = key.partition(".")
            if not dot:
                raise ValueError(f"{key!r:.60} needs its table, as in ppo.learning_rate")
            if table not in ALGORITHM_TABLES and key not in _OTHERS_WITH_RANGES:
                raise ValueError(
                    f"{key!r:.60} is no setting that a population can change; those are the "
                    f"numbers of [ppo], [mmd] and [alphazero], {' and '.join(_OTHERS_WITH_RANGES)}"
                )
        return by_table(ranges)

    @property
    def exists(self) -> bool:
        return bool(self.members or self.ranges)

    @property
    def ranges_by_key(self) -> dict[str, Range]:
        return by_key(self.ranges)

    def names(self, listed: tuple[str, ...]) -> tuple[str, ...]:
        """Of its members, in a league whose [learners] lists these."""
        if isinstance(self.members, int):
            return tuple(f"member-{number}" for number in range(1, self.members + 1))
        return self.members or (listed if self.exists else ())


def by_key(tables: Mapping[str, Any]) -> Fields:
    """`{"ppo": {"clip": x}}` as `{"ppo.clip": x}`. A key that TOML had in quotes stays."""
    found: Fields = {}
    for name, inner in tables.items():
        own = {name: inner}
        if isinstance(inner, dict) and "." not in name:
            own = {f"{name}.{key}": value for key, value in inner.items()}
        if twice := own.keys() & found.keys():
            raise ValueError(f"{min(twice)} is given twice, with quotes and without")
        found |= own
    return found


def by_table(values: Mapping[str, Any]) -> Fields:
    """`{"ppo.clip": x}` as `{"ppo": {"clip": x}}`."""
    tables: Fields = {}
    for key, value in values.items():
        table, _, name = key.partition(".")
        tables.setdefault(table, {})[name] = value
    return tables
