"""The public names that a plugin is written with."""

from selfplay_league.core.batched_game import BatchedGame, LaneRandom
from selfplay_league.core.plugins import NO_PLUGIN, Plugin, SeatResult, SeatStep, load_plugin

__all__ = [
    "NO_PLUGIN",
    "BatchedGame",
    "LaneRandom",
    "Plugin",
    "SeatResult",
    "SeatStep",
    "load_plugin",
]
