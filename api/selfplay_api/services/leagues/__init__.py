"""Leagues, with their players and snapshots."""
