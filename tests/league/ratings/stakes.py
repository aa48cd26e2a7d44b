"""Simulated leagues whose true margins are known, for tests and benchmarks."""

import random

import numpy as np

from selfplay_league.matchmaking.schedule import Contender, spread
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.estimate import Estimate
from selfplay_league.ratings.gate import judge
from selfplay_league.ratings.refit import refit

EQUILIBRIUM, ALWAYS_BETS = 0, 1
# Of a seat's chips in a hand of Kuhn poker: what the deal decides, and what the play adds.
DEAL, PLAY = 1.0, 1.0


def kuhn(bullies=1, weak=1):
    """Chips a hand for the row against the column, with Kuhn poker's exact values.

    The equilibrium comes first, then players that always bet, and then ones that play at random.
    """
    kinds = [0] + [1] * bullies + [2] * weak
    chips = np.array([[0, 1 / 9, 1 / 9], [0, 0, 0.375], [0, 0, 0]])
    return (chips - chips.T)[np.ix_(kinds, kinds)]


def ladder(margins):
    """The table in which the row's margin over the column is the gap between their `margins`."""
    return np.subtract.outer(margins, margins) / 2


def play(table, contenders, rng, first_round=0, noise=1.0, heavy_tails=False):
    """Rounds among `contenders` `[rounds, k]`: k matches on one deal, with the seats rotated.

    A seat takes what `table` says from each other seat. The first seat has an advantage.
    """
    contenders = np.asarray(contenders)
    rounds, k = contenders.shape
    lineups = contenders[:, (np.arange(k)[:, None] + np.arange(k)) % k]
    taken = table[lineups[..., None], lineups[..., None, :]].sum(axis=-1) * 2 / k
    shape = lineups.shape
    luck = rng.standard_t(3, shape) / np.sqrt(3) if heavy_tails else rng.normal(size=shape)
    luck = PLAY * luck + DEAL * rng.normal(size=(rounds, 1, k)) + 0.1 * (np.arange(k) == 0)
    luck = (luck - luck.mean(axis=-1, keepdims=True)) * np.sqrt(k / (k - 1))
    row = np.arange(lineups.size) + first_round * k * k
    return Entries.of(
        round=row // (k * k),
        match=row // k,
        seat=row % k,
        snapshot=lineups.ravel(),
        score=(taken + noise * luck).ravel(),
    )


def scheduled(table, k, batches, rng, **conditions):
    """Yields the fit by score, and all entries, after each batch of rounds from the scheduler."""
    draws = random.Random(int(rng.integers(2**62)))
    entries = Entries.join([])
    ratings = {}
    for rounds in batches:
        matches = np.bincount(entries.snapshot, minlength=len(table)).tolist()
        field = [Contender.rated(id, ratings.get(id), played) for id, played in enumerate(matches)]
        chosen = spread(field, rounds, k, draws)
        more = play(table, chosen, rng, first_round=len(entries) // k**2, **conditions)
        entries = Entries.join([entries, more])
        fit = refit(entries, ranked=range(len(table)), measure="score")
        ratings = fit.ratings
        yield fit, entries


# Margins of a pair of games, with the mean 0 and the deviation 1.
LUCK = {
    "normal": lambda rng, size: rng.normal(size=size),
    "heavy tails": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "80% level": lambda rng, size: rng.choice([-1, 0, 1], size, p=[0.1, 0.8, 0.1]) / np.sqrt(0.2),
    "a large loss in 20": lambda rng, size: (0.05 - (rng.random(size) < 0.05)) / np.sqrt(0.0475),
    "a large loss in 100": lambda rng, size: (0.01 - (rng.random(size) < 0.01)) / np.sqrt(0.0099),
}


def run_gate(luck, normalised_elo, settings, batch, rng):
    """Wins decide nothing by score, so every pair is entered as level."""
    lead = np.sqrt(2) * normalised_elo * np.log(10) / 800
    margin = None
    while True:
        margin = Estimate.of((lead + LUCK[luck](rng, batch)).tolist(), margin)
        evidence = judge([0, 0, margin.rounds, 0, 0], settings, margin)
        if evidence.verdict != "continue":
            return evidence


def coverage(fit, margins):
    """The shares of true margins, about their mean, and of true ranks that the intervals hold."""
    margins = margins - margins.mean()
    ranks = (-margins).argsort().argsort() + 1
    ratings = fit.ratings.items()
    return (
        np.mean([each.margin_low <= margins[id] <= each.margin_high for id, each in ratings]),
        np.mean([each.rank_low <= ranks[id] <= each.rank_high for id, each in ratings]),
    )
