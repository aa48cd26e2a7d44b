"""What `selfplay retune` is asked to change, and what it says has changed."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from selfplay_league.core.errors import BadInput
from selfplay_league.core.kept_settings import kept_unless_named
from selfplay_league.core.presets import Fields, overlaid
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.core.user_files import read_toml
from selfplay_league.wire.league_file import read_setting, setting_text
from selfplay_league.wire.leagues import League, LeagueRequest
from selfplay_league.wire.setting_changes import changed_settings


def read_changes(league: League, changes: Iterable[str]) -> tuple[Fields, bool]:
    """The settings by table, and whether they are the league's whole file."""
    settings: Fields = {}
    is_whole = False
    for change in changes:
        if "=" in change:
            fields = _nested(*read_setting(change))
        else:
            fields = read_toml(Path(change))
            fields.pop("name", None)  # another league's file may lend its settings
            if fields.get("game") == league.game:
                is_whole = True
                fields = {"options": {}, "plugin": None} | fields
        settings = overlaid(settings, _without_identity(league, fields))
    return settings, is_whole


def report(
    league: League, now: LeagueSettings, asked: Fields, is_whole: bool, players: Collection[str]
) -> Iterator[str]:
    """`league` is as it was, and `players` are those that have snapshots."""
    changes = changed_settings(league.settings, now)
    if changes:
        yield f"Retuned {league.name}. Its jobs take that up with their next parts."
    else:
        yield f"Nothing changed in {league.name}."
    for key, was, new in changes:
        yield f"  {key}: {was} -> {new}"
    keys = [change.key for change in changes]
    if any(key.split(".")[-2] == "network" for key in keys):
        yield "Note: a learner takes a new network when it next starts afresh"
    if any(key.endswith("training.steps") for key in keys):
        yield "Note: a job that has been started keeps its own limit of steps"
    if is_whole:
        yield from kept_settings(league, asked)
    for name, learner in now.learners.items():
        for table, own in learner.model_dump(exclude={"role"}).items():
            for key in own.keys() & asked.get(table, {}).keys():
                yield f"Note: {name} has its own; change learners.{name}.{table}.{key}"
    for name in sorted(set(now.opponents.players) - {"*", *now.learners, *players}):
        yield f"Note: opponents.players has {name!r}, who has no snapshot yet"


def kept_settings(league: League, whole_file: Fields) -> Iterator[str]:
    """A note wherever the file's silence means another value to a new league than to this one."""
    new = LeagueRequest(name=league.name, game=league.game, plugin=league.plugin)
    staying = kept_unless_named(league.game, league.settings, whole_file.get("preset"))
    for table, values in staying.items():
        for key, kept in values.items():
            usual = getattr(getattr(new, table), key)
            if key not in whole_file.get(table, {}) and kept != usual:
                yield (
                    f"Note: {table}.{key} stays {setting_text(kept)}, where a new league would "
                    f"have {setting_text(usual)}; it changes only when it is named"
                )


def _nested(key: str, value: Any) -> Fields:
    """`ppo.clip` and 0.1 as `{"ppo": {"clip": 0.1}}`."""
    table, dot, rest = key.strip().partition(".")
    return {table: _nested(rest, value) if dot else value}


def _without_identity(league: League, fields: Fields) -> Fields:
    """What says which league it is may be repeated, but not changed."""
    settings = dict(fields)
    if settings.pop("public", league.public) != league.public:
        raise BadInput("`public` is changed by `selfplay publish`, and its --undo")
    for key in ("name", "game", "options", "plugin"):
        if key in settings and settings.pop(key) != getattr(league, key):
            raise BadInput(f"a league's `{key}` cannot change; make a new league")
    return settings
