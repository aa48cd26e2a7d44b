"""How one league's settings differ from another's."""

from typing import Any, NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.core.population import by_key
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.wire.league_file import setting_text
from selfplay_league.wire.leagues import League, LeagueRequest


class SettingChange(NamedTuple):
    key: str
    was: str  # as TOML, or `unset`
    now: str


def changed_settings(was: LeagueSettings, now: LeagueSettings) -> list[SettingChange]:
    old = _flattened(was)
    new = _flattened(now)
    return [
        SettingChange(key, setting_text(old.get(key)), setting_text(new.get(key)))
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def check_same_game(league: League, wanted: LeagueRequest) -> None:
    for key in ("game", "options", "plugin"):
        was = getattr(league, key)
        now = getattr(wanted, key)
        if was != now:
            change = f"from {setting_text(was)} to {setting_text(now)}"
            raise BadInput(f"`{key}` cannot change {change}; make a new league")


def _flattened(settings: LeagueSettings) -> dict[str, Any]:
    """Each value, by a key like `ppo.clip` or `learners.main.ppo.clip`."""
    tables = settings.model_dump(mode="json", include=set(LeagueSettings.model_fields))
    values: dict[str, Any] = {}
    for key, span in by_key(tables["population"].pop("ranges")).items():
        values |= {f"population.ranges.{key}.{name}": value for name, value in span.items()}
    for name, learner in tables.pop("learners").items():
        values[f"learners.{name}"] = "listed"
        values[f"learners.{name}.role"] = learner.pop("role")
        tables |= {f"learners.{name}.{table}": own for table, own in learner.items()}
    for table, own in tables.items():
        values |= {f"{table}.{name}": value for name, value in own.items()}
    return values
