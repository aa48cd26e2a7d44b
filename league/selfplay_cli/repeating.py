"""From the record of a run to the league files and commands that train it again."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import tomlkit

from selfplay_league.core.errors import BadInput
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.records import parse
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.leagues import LeagueRequest
from selfplay_league.wire.provenance import Provenance, Stage
from selfplay_league.wire.setting_changes import changed_settings

# They have no bearing on one learner's training.
_LEFT_OUT = {"competition", "submissions", "learners", "population"}


class Repeat(NamedTuple):
    files: dict[Path, bytes]  # a league file for each job
    commands: list[str]
    caveats: list[str]  # why the weights may come out otherwise


def plan(record: Provenance, folder: Path) -> Repeat:
    stages = [stage for stage in record.stages if stage.work == "train"]
    _check_repeatable(record, stages)
    repeat = Repeat({}, [], list(_league_caveats(record, stages)))
    jobs = [list(own) for _, own in groupby(stages, key=lambda stage: stage.job)]
    for own in jobs:
        first = own[0]
        file = folder / f"job-{first.job}.toml"
        settings = _with_shaping_named(record, first.conditions.settings)
        text = _league_file(record, settings)
        repeat.files[file] = text.encode()
        repeat.commands.append(_command(file, own, is_last=own is jobs[-1]))
        repeat.caveats.extend(_job_caveats(own, is_last=own is jobs[-1]))
        repeat.caveats.extend(_unwritten_settings(text, settings, first.job))
    return repeat


def _check_repeatable(record: Provenance, stages: Sequence[Stage]) -> None:
    if record.unrecorded_steps:
        raise BadInput(f"release 0.1.0 kept no record of {record.unrecorded_steps:,} of its steps")
    if not stages:
        raise BadInput("it records no training, so there is nothing to repeat")
    if record.upload:
        raise BadInput(f"its weights began as the upload {record.upload}, and not from a seed")
    if any(stage.request and stage.request["kind"] != "train" for stage in stages):
        raise BadInput("it is an attack; give its seed to `selfplay exploit`")
    players = list(dict.fromkeys(str(stage.player) for stage in stages))
    if len(players) > 1:
        raise BadInput(f"its weights passed through {', '.join(players)}, and not one learner")
    first = stages[0]
    if first.start or (first.request or {}).get("start"):
        raise BadInput(
            f"job {first.job} went on from earlier training; name one of its snapshots instead"
        )


def _with_shaping_named(record: Provenance, settings: LeagueSettings) -> LeagueSettings:
    """Unset, it is the game's first set of rewards, but a file that names none gets a newer one."""
    new_league = LeagueRequest(name=record.league, game=record.game, plugin=record.plugin)
    if settings.play.shaping or not new_league.play.shaping:
        return settings
    first_set = entry_of(str(record.game)).shapings[0]
    play = settings.play.model_copy(update={"shaping": first_set})
    return settings.model_copy(update={"play": play})


def _league_file(record: Provenance, settings: LeagueSettings) -> str:
    """Every setting is written out, so that a later release's defaults change nothing."""
    league = {"name": record.league, "game": record.game, "options": record.options}
    if record.plugin:
        league["plugin"] = record.plugin
    tables = settings.model_dump(mode="json", exclude=_LEFT_OUT, exclude_none=True)
    return tomlkit.dumps(league | tables)


def _command(file: Path, job: Sequence[Stage], is_last: bool) -> str:
    first = job[0]
    until = job[-1].end
    if first.budget and first.budget.steps and (is_last or job[-1].ends_job):
        until = first.start + first.budget.steps  # over which its schedules ran
    flags = {
        "--data-dir": file.parent / "data",
        "--until-steps": until,
        "--player": first.player,
        "--role": first.role,
        "--seed": first.seed,
    }
    if first.conditions.settings.training.replicas > 1:  # or the machine's cores would decide
        flags["--cores"] = max(stage.conditions.replicas for stage in job)
    words = [str(word) for flag in flags.items() for word in flag]
    return shlex.join(["selfplay", "train", str(file), *words])


def _league_caveats(record: Provenance, stages: Sequence[Stage]) -> Iterator[str]:
    if record.plugin:
        yield f"Add --plugin, with the same version of {record.plugin}."
    if rivals := sorted({rival for stage in stages for rival in stage.rivals}):
        yield f"It also trained against {', '.join(rivals)}, whom these commands do not train."
    if any(stage.conditions.curriculum for stage in stages):
        yield "The league had a curriculum of its own, which a league file does not hold."
    if any(stage.conditions.device != "cpu" for stage in stages):
        yield "It did not train on a CPU in full precision, where alone every bit repeats."
    if len({stage.conditions.versions for stage in stages}) > 1:
        yield "Its versions changed along the way."


def _job_caveats(job: Sequence[Stage], is_last: bool) -> Iterator[str]:
    first = job[0]
    name = f"Job {first.job}"
    budget = first.budget
    if budget and (budget.seconds or budget.matches or budget.target_return is not None):
        yield f"{name} had a limit other than steps."
    elif not (is_last or job[-1].ends_job):
        yield f"{name} was stopped before its end, at {job[-1].end:,} steps."
    if any(stage.cut_short for stage in job):
        yield f"{name} had a part that training.part_seconds or a stopping worker ended."
    if any(each.conditions.replicas != each.conditions.settings.training.replicas for each in job):
        yield f"{name} did not always have all of its replicas."
    if any(stage.conditions.settings.training.snapshot_rule == "gate" for stage in job):
        yield f"{name} had snapshots that a gate passed or failed, by matches with other seeds."
    if any(_has_contests_between_snapshots(stage.conditions.settings) for stage in job):
        yield f"{name} also ended its parts at each population.interval, which its file does not."
    if any(stage.conditions.settings != first.conditions.settings for stage in job):
        yield f"{name} was retuned as it ran, and its file has the settings that it began with."


def _has_contests_between_snapshots(settings: LeagueSettings) -> bool:
    interval = settings.population.interval
    return bool(interval and interval % settings.training.snapshot_every)


def _unwritten_settings(league_file: str, wanted: LeagueSettings, job: int) -> Iterator[str]:
    """TOML cannot say that a setting is unset, so a new league's default may take its place."""
    written = tomlkit.loads(league_file).unwrap()
    settings = parse(LeagueRequest, written, "the league file").settings()
    for key, was, now in changed_settings(wanted, settings):
        if key.partition(".")[0] not in _LEFT_OUT:
            yield f"Job {job} had {key} {was}, and its file gives {now}."
