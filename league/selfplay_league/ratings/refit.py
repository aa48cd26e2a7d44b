"""The leaderboard: Bradley-Terry over all of a role's rated matches, and how sure it is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.clustering import solve
from selfplay_league.ratings.comparisons import Comparisons, compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.likelihood import ELO
from selfplay_league.ratings.priors import choose_priors
from selfplay_league.ratings.ranks import DRAWS, rank_odds

_Z = 1.959964
_UNKNOWN = 400.0  # the deviation in Elo that stands for a gap which no match has measured


@dataclass(frozen=True)
class Rating:
    snapshot: int
    elo: float
    elo_low: float
    elo_high: float
    error: float
    """The standard error against its own opponents, without the anchor's share."""
    caveat: Caveat | None
    """Why the results alone do not fix `elo`, if they do not."""
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    p_best: float = 0.0


class SeatAdvantage(NamedTuple):
    """What a seat is worth beside the mean of all seats, with its 95% interval."""

    seat: int
    elo: float
    elo_low: float
    elo_high: float


@dataclass(frozen=True)
class Fit:
    ratings: dict[int, Rating]
    """By snapshot, best first, with the unplayed last."""
    seats: list[SeatAdvantage]
    anchor: int | None
    """The snapshot at 0, or None where the mean is."""


def refit(entries: Entries, ranked: Iterable[int] | None = None, anchor: int | None = None) -> Fit:
    """Rate every snapshot in `entries` or `ranked`. The order of the rows changes no bit.

    Only the `ranked` (by default all) get ranks and `p_best`; the others' matches still count.
    An `anchor` that has met nobody gives way to the mean.
    """
    comparisons = compare(entries)
    ids = comparisons.sides.snapshots
    listed = set(ids.tolist() if ranked is None else map(int, ranked))
    fit = _fit_played(comparisons, listed, anchor) if len(comparisons.pair) else Fit({}, [], None)

    ratings = dict(fit.ratings)
    known = [each.elo for each in ratings.values() if each.caveat != "unconnected"]
    middle, reach = float(np.mean(known or 0)), _Z * max(_UNKNOWN, float(np.std(known or 0)))
    rank = len(listed & ratings.keys())
    for id in sorted((listed | set(ids.tolist())) - ratings.keys()):
        ratings[id] = Rating(id, middle, middle - reach, middle + reach, _UNKNOWN, "unplayed")
        if id in listed:
            rank += 1
            ratings[id] = replace(ratings[id], rank=rank, rank_low=1, rank_high=len(listed))
    return replace(fit, ratings=ratings)


def _fit_played(comparisons: Comparisons, listed: set[int], anchor: int | None) -> Fit:
    ids, priors = comparisons.sides.snapshots, choose_priors(comparisons)
    count, points = comparisons.count, comparisons.points
    won = comparisons.members.T @ comparisons.by_kind(points, count - points)
    lost = comparisons.members.T @ comparisons.by_kind(count - points, points)
    played = won + lost > 0
    anchored = played & (ids == anchor)
    home = anchored if anchored.any() else _largest(priors.group, won + lost)
    joined = priors.group == priors.group[home][0]
    core = anchored if anchored.any() else _largest(priors.tier, (won + lost) * joined)
    one_sided = joined & (priors.tier != priors.tier[core][0])

    found, size = solve(comparisons, priors), len(ids)
    seats = _seats(comparisons.sides.seats, found.values[size:], found.causes[size:])
    elo, stretch, causes, error = (each[:size] for each in found)
    for each in (elo, stretch, causes):
        _centre(each, priors.group)
        if anchored.any():
            each -= each[anchored]

    rng = np.random.default_rng(0)
    errors = rng.standard_normal((DRAWS, causes.shape[1])) @ causes.T
    unknown = max(_UNKNOWN, float(elo[joined].std())) * ~joined
    errors += rng.standard_normal((DRAWS, priors.group.max() + 1))[:, priors.group] * unknown
    reach = _Z * np.sqrt(np.einsum("ij,ij->i", causes, causes) + unknown**2)
    # One-sided results bound a gap well towards zero. This is Wilson's interval, in log-odds.
    near = 2 * ELO * np.arcsinh(reach / (2 * ELO))
    low = elo - np.maximum(np.where(one_sided & (elo > 0), near, reach) + stretch, 0)
    high = elo + np.maximum(np.where(one_sided & (elo < 0), near, reach) - stretch, 0)

    caveats: dict[Caveat, Bools] = {
        "unconnected": ~joined,
        "unbeaten": lost == 0,
        "winless": won == 0,
        "one-sided": one_sided,
    }
    order = [at for at in np.argsort(-elo.round(6), kind="stable").tolist() if played[at]]
    ratings = {}
    for at in order:
        caveat = next((name for name, holds in caveats.items() if holds[at]), None)
        id = ids.item(at)
        ratings[id] = Rating(id, elo.item(at), low.item(at), high.item(at), error.item(at), caveat)
    if rivals := [at for at in order if ids[at] in listed]:
        columns = (
            each.tolist() for each in (ids[rivals], *rank_odds(elo[rivals], errors[:, rivals]))
        )
        for rank, (id, best, worst, p_best) in enumerate(zip(*columns, strict=True), 1):
            ratings[id] = replace(
                ratings[id],
                rank=rank,
                rank_low=min(best, rank),
                rank_high=max(worst, rank),
                p_best=p_best,
            )
    return Fit(ratings, seats, anchor if anchored.any() else None)


def _centre(rows: Floats, group: Ints) -> None:
    """Take each group's mean from its rows, in place, since they may be most of our memory."""
    from scipy.sparse import csr_array

    means = csr_array((1 / np.bincount(group)[group], (group, np.arange(len(group))))) @ rows
    for at, own in enumerate(group.tolist()):
        rows[at] -= means[own]


def _largest(label: Ints, comparisons: Floats) -> Bools:
    size = np.bincount(label, comparisons > 0)
    return np.asarray(label == np.lexsort((-np.bincount(label, comparisons), -size))[0])


def _seats(seats: Ints, elo: Floats, causes: Floats) -> list[SeatAdvantage]:
    if len(seats) < 2:
        return []
    elo, reach = elo - elo.mean(), _Z * np.linalg.norm(causes - causes.mean(axis=0), axis=1)
    columns = (column.tolist() for column in (seats, elo, elo - reach, elo + reach))
    return list(map(SeatAdvantage, *columns))
