"""Pgx's entry among the game libraries."""

from selfplay_league.core.library import Defaults, Library
from selfplay_league.games.pgx.catalogue import GAMES

LIBRARY = Library(
    title="Pgx",
    adapter="selfplay_league.games.pgx.adapter:open_adapter",
    distribution="pgx",
    install="pip install pgx",
    defaults=[Defaults("pgx:minatar-", {"play": {"max_steps": 10_000}})],  # good play never ends
    twins={
        f"pgx:{name}": f"openspiel:{traits.twin}" for name, traits in GAMES.items() if traits.twin
    },
)
