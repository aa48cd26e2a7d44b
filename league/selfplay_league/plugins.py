"""The public names of `core.plugins`."""

from selfplay_league.core.plugins import NO_PLUGIN, Plugin, SeatResult, SeatStep, load_plugin

__all__ = ["NO_PLUGIN", "Plugin", "SeatResult", "SeatStep", "load_plugin"]
