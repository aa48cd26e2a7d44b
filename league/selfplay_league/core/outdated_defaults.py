"""Defaults of release 0.1.0 that a league still has, although new leagues start from others."""

from selfplay_league.core.libraries import added_to_preset, first_defaults, league_defaults
from selfplay_league.core.presets import PRESETS, Fields, overlaid
from selfplay_league.core.settings import LeagueSettings


def outdated_defaults(game: str | None, settings: LeagueSettings, preset: object) -> Fields:
    """By table. A file that leaves one out may be older than the new default, so it stays.

    What the file's preset sets is not left out.
    """
    game = game or ""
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
