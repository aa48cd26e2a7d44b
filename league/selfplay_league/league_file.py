"""The public names of `wire.league_file`."""

from selfplay_league.wire.league_file import read_league_file

__all__ = ["read_league_file"]
