"""A league for a trainer of one's own: its opponents, its results and its snapshots."""

from selfplay_league.sparring.sparring import Sparring

__all__ = ["Sparring"]
