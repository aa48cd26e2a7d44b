"""The settings that a league keeps when it is retuned with a whole file that leaves them out."""

from selfplay_league.core.libraries import added_to_preset, first_defaults, league_defaults
from selfplay_league.core.presets import PRESETS, Fields, overlaid
from selfplay_league.core.settings import NEW_SUBMISSION_RULES, LeagueSettings

# A file's silence must not re-rank a league, nor change what its entrants must meet.
_ALWAYS_KEPT = {"rating": {"measure"}, "submissions": set(NEW_SUBMISSION_RULES)}


def kept_unless_named(game: str | None, settings: LeagueSettings, preset: object) -> Fields:
    """Their values, by table."""
    always = settings.model_dump(include=_ALWAYS_KEPT)
    return overlaid(always, _outdated_defaults(game or "", settings, preset))


def _outdated_defaults(game: str, settings: LeagueSettings, preset: object) -> Fields:
    """Those that still have release 0.1.0's default, since the file may be older than the new one.

    What the file's preset sets is not left out.
    """
    first = LeagueSettings(**first_defaults(game)).model_dump()
    own = settings.model_dump()
    of_preset = overlaid(PRESETS.get(str(preset), {}), added_to_preset(game, preset))
    return {
        table: {
            key: own[table][key]
            for key in keys
            if own[table][key] == first[table][key] and key not in of_preset.get(table, {})
        }
        for table, keys in league_defaults(game).items()
    }
