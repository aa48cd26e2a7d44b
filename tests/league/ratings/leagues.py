"""Simulated leagues whose true ratings are known, for tests and benchmarks."""

import random

import numpy as np

from selfplay_league.core.population import PopulationSettings
from selfplay_league.matchmaking.schedule import Contender, evenly, spread
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.gate import judge
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.refit import refit
from selfplay_league.ratings.selection import placings


def play(elo, contenders, rng, seat_elo=0.0, shared_luck=0.0, first_round=0):
    """Rounds among `contenders` `[rounds, k]`: k matches each, with the seats rotated.

    Gumbel noise makes every pair follow Bradley-Terry exactly. With the chance `shared_luck`, a
    round's matches all have the same noise, as when a seed suits one contender.
    """
    contenders = np.asarray(contenders)
    rounds, k = contenders.shape
    rotation = (np.arange(k)[:, None] + np.arange(k)) % k
    lineups = contenders[:, rotation]
    noise = rng.gumbel(size=lineups.shape)
    repeats = rng.random(rounds) < shared_luck
    noise[repeats] = noise[repeats, 0][:, rotation]
    row = np.arange(lineups.size) + first_round * k * k
    return Entries.of(
        round=row // (k * k),
        match=row // k,
        seat=row % k,
        snapshot=lineups.ravel(),
        score=((np.asarray(elo)[lineups] + seat_elo) / ELO + noise).ravel(),
    )


def scheduled(elo, k, batches, rng, **conditions):
    """Yields the fit and all entries after each batch of so many rounds from the scheduler."""
    draws = random.Random(int(rng.integers(2**62)))
    entries, ratings = Entries.join([]), {}
    for rounds in batches:
        matches = np.bincount(entries.snapshot, minlength=len(elo)).tolist()
        field = [Contender.rated(id, ratings.get(id), played) for id, played in enumerate(matches)]
        chosen = spread(field, rounds, k, draws)
        more = play(elo, chosen, rng, first_round=len(entries) // k**2, **conditions)
        entries = Entries.join([entries, more])
        fit = refit(entries, ranked=range(len(elo)))
        ratings = fit.ratings
        yield fit, entries


def with_leader(players, rng):
    """True ratings with a deviation of 200 Elo, of which the best is 30 ahead of the next."""
    elo = rng.normal(0, 200, players)
    elo[elo.argmax()] = np.sort(elo)[-2] + 30
    return elo


def at_random(players, rounds, k, rng):
    """`[rounds, k]` distinct contenders."""
    return rng.random((rounds, players)).argsort(axis=1)[:, :k]


def record(*results):
    """Seatless matches from `(one, other, wins, losses)`, and draws as a fifth."""
    matches = [
        (one, other, score)
        for one, other, *counts in results
        for score, count in zip((1, -1, 0), counts, strict=False)
        for _ in range(count)
    ]
    return Entries.of(
        match=np.repeat(np.arange(len(matches)), 2),
        snapshot=[id for one, other, _ in matches for id in (one, other)],
        score=[each for *_, score in matches for each in (score, -score)],
    )


def pair_chances(elo, draws=0.0, repeated=False):
    """The five bins' chances for a candidate `elo` ahead. A `repeated` pair is one game twice."""
    win = 1 / (1 + np.exp(-elo / ELO)) - draws / 2
    game = [1 - win - draws, draws, win]
    return [game[0], 0, game[1], 0, game[2]] if repeated else np.convolve(game, game)


def run_gate(chances, settings, batch, rng):
    bins = rng.multinomial(batch, chances)
    while (evidence := judge(bins.tolist(), settings)).verdict == "continue":
        bins += rng.multinomial(batch, chances)
    return evidence


def copies(elo, seed=0, measure="wins", size=2, matches=200, **rules):
    """After one contest of a population: by each member that copies, its leader."""
    rng = random.Random(seed)
    field = list(range(len(elo)))
    groups = evenly(field, matches * len(elo) // size**2, size, rng)
    entries = play(elo, groups, np.random.default_rng(seed))
    found = placings(entries, field, measure, PopulationSettings(**rules), rng)
    return {each.snapshot: each.leader for each in found if each.copies}


SHAPES = ("lineage", "competition", "all at once")
BOTS = 2


def with_history(shape, snapshots, active, matches, k, rng):
    """A league whose snapshots have mostly retired: its entries, and the ids of the active.

    The first two ids are bots, which stay. In a `lineage` each snapshot is a little better than the
    last, and the oldest retires. In a `competition` a new entry replaces its entrant's last, and a
    few entrants send most. Either way a newcomer plays the bots and then whoever is active. In
    `all at once`, any may meet any, and most retire afterwards.
    """
    rounds = matches // k
    elo = rng.normal(0, 200, snapshots)
    if shape == "all at once":
        strides = rng.integers(1, snapshots // k, (rounds, k))
        contenders = (rng.integers(snapshots, size=(rounds, 1)) + strides.cumsum(1)) % snapshots
        field = np.arange(active)
    else:
        if shape == "lineage":
            elo = 1500 * np.sqrt(np.arange(snapshots) / snapshots) + elo / 8
        contenders, field = _placements(shape, snapshots, active, rounds, k, rng)
    return play(elo, contenders, rng, 30.0 * (np.arange(k) == 0)), field.tolist()


def _placements(shape, snapshots, active, rounds, k, rng):
    eagerness = 1 / np.arange(1, active - BOTS + 1)
    replaced = BOTS + rng.choice(active - BOTS, snapshots, p=eagerness / eagerness.sum())
    if shape == "lineage":
        replaced = BOTS + np.arange(snapshots) % (active - BOTS)
    field = np.arange(active)
    placements = []
    for newcomer, own in enumerate(np.array_split(np.arange(rounds), snapshots)):
        place = newcomer if newcomer < active else replaced[newcomer]
        field[place] = newcomer
        priority = rng.random((len(own), active))
        priority[:, place] = -2
        for bot in range(BOTS):
            priority[2 * bot : 2 * bot + 2, bot] -= 1
        placements.append(field[priority.argsort(axis=1)[:, :k]])
    return np.concatenate(placements), field
