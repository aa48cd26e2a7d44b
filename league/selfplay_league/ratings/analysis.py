"""A league beyond its ladder: the payoff table, its Nash average and its cycles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from selfplay_league.core.leaderboard import Measure
from selfplay_league.ratings.comparisons import compare
from selfplay_league.ratings.cycles import Triad, cyclicity, strongest_cycles
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.nash import nash_mixture
from selfplay_league.ratings.payoffs import Payoffs, payoff_table
from selfplay_league.ratings.solution import Solution


@dataclass(frozen=True, eq=False)
class MetaGame:
    payoffs: Payoffs
    nash: dict[int, float]
    """Each snapshot's weight in the maximum-entropy equilibrium of the log-odds, or margins."""
    nash_elo: dict[int, float]
    """Its mean log-odds against that mixture, in Elo."""
    nash_margin: dict[int, float]
    """Its mean margin against that mixture, if the measure is `score`."""
    measured: float
    """The share of pairs that have met. For the others, the Nash average rests on the ratings."""
    cyclicity: float
    cycles: list[Triad]


def analyse(
    entries: Entries, ranked: Iterable[int] | None = None, measure: Measure = "wins"
) -> MetaGame:
    """Covers the `ranked` snapshots (by default all) that have met anyone."""
    comparisons = compare(entries)
    ranked = None if ranked is None else list(ranked)
    solution = Solution(comparisons, ranked) if len(comparisons.pair) else None
    return analyse_solution(solution, ranked, measure)


def analyse_solution(
    solution: Solution | None, ranked: Iterable[int] | None, measure: Measure
) -> MetaGame:
    """The same, from the solution that a refit has found."""
    payoffs = payoff_table(solution, ranked, measure)
    ids = payoffs.snapshots.tolist()
    log_odds = payoffs.log_odds
    table = payoffs.margins.denoised if payoffs.margins else log_odds
    weights = nash_mixture(table) if ids else np.zeros(0)
    nash_margin = dict(zip(ids, (table @ weights).tolist(), strict=True)) if payoffs.margins else {}
    nash_elo = (ELO * log_odds @ weights).round(3) + 0  # adding 0 turns -0 into 0
    return MetaGame(
        payoffs=payoffs,
        nash=dict(zip(ids, weights.tolist(), strict=True)),
        nash_elo=dict(zip(ids, nash_elo.tolist(), strict=True)),
        nash_margin=nash_margin,
        measured=int(np.count_nonzero(payoffs.counts)) / max(len(ids) * (len(ids) - 1), 1),
        cyclicity=cyclicity(payoffs),
        cycles=strongest_cycles(payoffs),
    )
