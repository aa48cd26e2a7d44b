"""The typed HTTP client."""

from selfplay_league.client.client import Client

__all__ = ["Client"]
