"""A study's file, and the leagues that it stands for: one for each run, and the pool."""

import math
import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from selfplay_league.core.errors import BadInput
from selfplay_league.core.leaderboard import LeagueMeasure
from selfplay_league.core.names import RANDOM_BOT, check_name
from selfplay_league.core.plays import MOST_SIMULATIONS
from selfplay_league.core.presets import PRESETS, Fields, overlaid
from selfplay_league.core.records import Count, Form, Name, parse
from selfplay_league.core.user_files import read_toml
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.ratings.standings import MEAN
from selfplay_league.wire.leagues import LeagueRequest

# All variants' snapshots meet in one league, so these are the same for all.
_SHARED = ("game", "options", "plugin", "play")
_RUN_NAME = re.compile(r".+\.\d+")


class StudyFile(Form):
    name: Name
    """With no dot. Unset: the file's own name."""
    league: Any
    """A league file's path, from the study's own folder, or a table of the same keys."""
    variants: Annotated[dict[Name, dict[str, Any]], Field(min_length=1, max_length=32)]
    """For each, the keys in which it differs from the league."""
    seeds: Annotated[int, Field(ge=2, le=100)] = 5
    """Runs of each variant."""
    steps: Count | None = None
    """Stands for the league's `training.steps`."""
    points: Annotated[int, Field(ge=1, le=100)] = 5
    """Most snapshots of each run that are rated."""
    matches: Annotated[int, Field(ge=10, le=10**6)] = 200
    """Fewest rated matches for each of those snapshots, on average."""
    measure: LeagueMeasure | None = None
    """What strength means. Unset: the league's `rating.measure`."""
    anchor: Name | None = None
    """The bot whose strength is 0, or `mean`. Unset: the league's `rating.anchor`."""


@dataclass(frozen=True)
class Run:
    """One seed of one variant, which trains in a league of its own."""

    variant: str
    number: int  # from 1
    league: LeagueRequest

    @property
    def name(self) -> str:
        return f"{self.variant}.{self.number}"

    @property
    def seed(self) -> int:
        """No two runs share one, so that all are independent, even those of equal variants."""
        return new_seed(random.Random(self.league.name))


@dataclass(frozen=True)
class Study:
    name: str
    runs: list[Run]
    """Seed by seed, so that no variant is always first or last on a worker."""
    pool: LeagueRequest
    """Where the runs' snapshots are rated together. Nobody trains in it."""
    points: int
    matches: int
    anchor: str | None
    """None under the measure `tasks`, whose scale has a 0 of its own."""

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(run.variant for run in self.runs))

    def has_dropped(self, name: str) -> bool:
        """Whether this is named like one of its runs, and is none of them any longer."""
        return bool(_RUN_NAME.fullmatch(name)) and name not in {run.name for run in self.runs}

    def short_curves(self) -> list[str]:
        """A warning for each variant that will take fewer snapshots than the study has points."""
        warnings = []
        for run in self.runs[: len(self.variants)]:
            learners = [run.league.of_learner(name).training for name in run.league.learner_roles]
            snapshots = min(math.ceil(own.steps / own.snapshot_every) for own in learners)
            if snapshots < self.points:
                warnings.append(
                    f"the curve of {run.variant} will have {snapshots} of {self.points} points; "
                    "a lower training.snapshot_every gives it more"
                )
        return warnings


def read_study_file(path: Path) -> Study:
    """A study with no `name` is named after its file."""
    written = read_toml(path)
    if "game" in written:
        raise BadInput(f"{path} is a league file; a study names one, as in league = {path.name!r}")
    file = parse(StudyFile, {"name": path.stem, **written}, str(path))
    if "." in file.name:
        raise BadInput(f"{path}: the study's name {file.name!r} has a dot; set another `name`")
    shared = _league_fields(file, path)
    base = parse(LeagueRequest, shared, f"{path}: league")
    if not base.game:
        raise BadInput(f"{path}: the league names no `game`, so it has nothing to train")
    pool = _pool(file, base)
    by_tasks = pool.rating.measure == "tasks"
    if by_tasks and file.anchor:
        raise BadInput(f"{path}: a weighted task score has no `anchor`; leave that out")

    variants = {name: _variant(shared, file, name, path) for name in file.variants}
    runs = []
    for number in range(1, file.seeds + 1):
        for variant, league in variants.items():
            name = f"{file.name}.{variant}.{number}"
            try:
                check_name(name, "league name")
            except BadInput as error:
                raise BadInput(f"{path}: the run {name} needs a shorter name: {error}") from None
            runs.append(Run(variant, number, league.model_copy(update={"name": name})))
    return Study(
        name=file.name,
        runs=runs,
        pool=pool,
        points=file.points,
        matches=file.matches,
        anchor=None if by_tasks else file.anchor or base.rating.anchor or RANDOM_BOT,
    )


def _league_fields(file: StudyFile, path: Path) -> Fields:
    if isinstance(file.league, str):
        fields = read_toml(path.parent / file.league)
    elif isinstance(file.league, dict):
        fields = file.league
    else:
        raise BadInput(f"{path}: `league` is a league file's path, or a table of its keys")
    if file.steps:
        fields = overlaid(fields, {"training": {"steps": file.steps}})
    return fields | {"name": file.name}


def _variant(shared: Fields, file: StudyFile, name: str, path: Path) -> LeagueRequest:
    own = file.variants[name]
    source = f"{path}: variants.{name}"
    for key in ("name", *_SHARED):
        if key in own:
            raise BadInput(
                f"{source} cannot set `{key}`, since all variants play in one league; "
                "set it for the whole study"
            )
    league = parse(LeagueRequest, overlaid(shared, own), source)
    _check_preset(shared, own, source)
    if league.retention.delete_files:
        raise BadInput(f"{source}: retention.delete_files would delete snapshots before they play")
    return league


def _check_preset(shared: Fields, own: Fields, source: str) -> None:
    """A written key overrides a preset, and a variant overrides the league. Here both apply."""
    for table, settings in PRESETS.get(own.get("preset", ""), {}).items():
        for key, value in settings.items():
            if shared.get(table, {}).get(key, value) != value and key not in own.get(table, {}):
                raise BadInput(
                    f"{source}: its preset sets {table}.{key}, and so does the league; "
                    "set it in this variant too, to say which is meant"
                )


def _pool(file: StudyFile, league: LeagueRequest) -> LeagueRequest:
    rating = league.rating.model_dump() | {
        "measure": file.measure or league.rating.measure,
        "anchor": MEAN,  # so that the study's own anchor has an interval, as every bot has
        "placement_matches": 2,  # matches are played in larger batches once all have entered
    }
    fields = league.model_dump(include={*_SHARED, "public"}) | {
        "name": f"{file.name}.pool",
        "rating": rating,
        "training": {"copies": league.training.copies},
        "submissions": {"simulations": MOST_SIMULATIONS},
    }
    return parse(LeagueRequest, fields, "the study's pool")
