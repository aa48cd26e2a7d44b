"""A league beyond its ladder: the payoff table, its Nash average and its cycles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selfplay_league.ratings.cycles import Triad, cyclicity, strongest_cycles
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.nash import nash_mixture
from selfplay_league.ratings.payoffs import Payoffs, payoff_table


@dataclass(frozen=True, eq=False)
class MetaGame:
    payoffs: Payoffs
    nash: dict[int, float]
    """Each snapshot's weight in the maximum-entropy equilibrium of the log-odds."""
    nash_elo: dict[int, float]
    """Its mean log-odds against that mixture, in Elo: 0 for those in it, and less for the rest."""
    measured: float
    """The share of pairs that have met. For the others, the Nash average rests on the ratings."""
    cyclicity: float
    cycles: list[Triad]


def analyse(entries: Entries, ranked: Iterable[int] | None = None) -> MetaGame:
    """Covers the `ranked` snapshots (by default all) that have met anyone."""
    payoffs = payoff_table(entries, ranked)
    ids = payoffs.snapshots.tolist()
    log_odds = payoffs.log_odds
    weights = nash_mixture(log_odds) if ids else np.zeros(0)
    nash_elo = (ELO * log_odds @ weights).round(3) + 0  # adding 0 turns -0 into 0
    return MetaGame(
        payoffs=payoffs,
        nash=dict(zip(ids, weights.tolist(), strict=True)),
        nash_elo=dict(zip(ids, nash_elo.tolist(), strict=True)),
        measured=int(np.count_nonzero(payoffs.counts)) / max(len(ids) * (len(ids) - 1), 1),
        cyclicity=cyclicity(payoffs),
        cycles=strongest_cycles(payoffs),
    )
