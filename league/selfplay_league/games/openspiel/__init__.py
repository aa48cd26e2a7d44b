"""OpenSpiel's sequential games, chance included."""

from selfplay_league.games.openspiel.game import OpenSpielGame as open_game

__all__ = ["open_game"]
