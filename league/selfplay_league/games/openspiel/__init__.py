"""OpenSpiel's sequential and simultaneous games, chance included."""

from selfplay_league.games.openspiel.adapter import open_adapter

__all__ = ["open_adapter"]
