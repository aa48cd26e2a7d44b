"""The leaderboard: Bradley-Terry over all of a role's rated matches, and how sure it is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.clustering import fit_strengths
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


class SeatEffect(NamedTuple):
    """What a seat is worth beside the mean of all seats, with its 95% interval."""

    seat: int
    elo: float
    elo_low: float
    elo_high: float


@dataclass(frozen=True)
class Fit:
    ratings: dict[int, Rating]
    """By snapshot, best first, with the unplayed last."""
    seats: list[SeatEffect]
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
    mean = float(np.mean(known or 0))
    half_width = _Z * max(_UNKNOWN, float(np.std(known or 0)))
    rank = len(listed & ratings.keys())
    for id in sorted((listed | set(ids.tolist())) - ratings.keys()):
        ratings[id] = Rating(id, mean, mean - half_width, mean + half_width, _UNKNOWN, "unplayed")
        if id in listed:
            rank += 1
            ratings[id] = replace(ratings[id], rank=rank, rank_low=1, rank_high=len(listed))
    return replace(fit, ratings=ratings)


def _fit_played(comparisons: Comparisons, listed: set[int], anchor: int | None) -> Fit:
    ids = comparisons.sides.snapshots
    priors = choose_priors(comparisons)
    points = comparisons.points
    conceded = comparisons.count - points
    won = comparisons.members.T @ comparisons.by_composition(points, conceded)
    lost = comparisons.members.T @ comparisons.by_composition(conceded, points)
    played = won + lost > 0
    anchored = played & (ids == anchor)
    connected = _main_component(priors.component, anchored, won + lost)
    two_sided = _main_component(priors.strong_component, anchored, (won + lost) * connected)
    one_sided = connected & ~two_sided

    fitted = fit_strengths(comparisons, priors)
    size = len(ids)
    seats = _seats(comparisons.sides.seats, fitted.values[size:], fitted.covariance_factor[size:])
    elo = fitted.values[:size]
    bias = fitted.bias[:size]
    factor = fitted.covariance_factor[:size]
    for each in (elo, bias, factor):
        _centre(each, priors.component)
        if anchored.any():
            each -= each[anchored]

    rng = np.random.default_rng(0)
    errors = rng.standard_normal((DRAWS, factor.shape[1])) @ factor.T
    unknown = max(_UNKNOWN, float(elo[connected].std())) * ~connected
    offsets = rng.standard_normal((DRAWS, priors.component.max() + 1))
    errors += offsets[:, priors.component] * unknown
    wald = _Z * np.sqrt(np.einsum("ij,ij->i", factor, factor) + unknown**2)
    # One-sided results bound a gap well towards zero. This is Wilson's interval, in log-odds.
    wilson = 2 * ELO * np.arcsinh(wald / (2 * ELO))
    low = elo - np.maximum(np.where(one_sided & (elo > 0), wilson, wald) + bias, 0)
    high = elo + np.maximum(np.where(one_sided & (elo < 0), wilson, wald) - bias, 0)

    caveats: dict[Caveat, Bools] = {
        "unconnected": ~connected,
        "unbeaten": lost == 0,
        "winless": won == 0,
        "one-sided": one_sided,
    }
    order = [row for row in np.argsort(-elo.round(6), kind="stable").tolist() if played[row]]
    ratings = {}
    for row in order:
        ratings[ids.item(row)] = Rating(
            snapshot=ids.item(row),
            elo=elo.item(row),
            elo_low=low.item(row),
            elo_high=high.item(row),
            error=fitted.conditional_error.item(row),
            caveat=next((name for name, holds in caveats.items() if holds[row]), None),
        )
    if rivals := [row for row in order if ids[row] in listed]:
        odds = rank_odds(elo[rivals], errors[:, rivals])
        for place, id in enumerate(ids[rivals].tolist()):
            rank = place + 1
            ratings[id] = replace(
                ratings[id],
                rank=rank,
                rank_low=min(odds.low.item(place), rank),
                rank_high=max(odds.high.item(place), rank),
                p_best=odds.p_best.item(place),
            )
    return Fit(ratings, seats, anchor if anchored.any() else None)


def _centre(rows: Floats, component: Ints) -> None:
    """Take each component's mean from its rows, in place, since they may be most of our memory."""
    from scipy.sparse import csr_array

    weights = 1 / np.bincount(component)[component]
    means = csr_array((weights, (component, np.arange(len(component))))) @ rows
    for row, own in enumerate(component.tolist()):
        rows[row] -= means[own]


def _main_component(component: Ints, anchored: Bools, comparisons: Floats) -> Bools:
    """Those in the anchor's component, or else in the largest. All are `[snapshots]`."""
    if anchored.any():
        return np.asarray(component == component[anchored][0])
    size = np.bincount(component, comparisons > 0)
    largest = np.lexsort((-np.bincount(component, comparisons), -size))[0]
    return np.asarray(component == largest)


def _seats(seats: Ints, elo: Floats, covariance_factor: Floats) -> list[SeatEffect]:
    if len(seats) < 2:
        return []
    elo = elo - elo.mean()
    half_width = _Z * np.linalg.norm(covariance_factor - covariance_factor.mean(axis=0), axis=1)
    columns = (column.tolist() for column in (seats, elo, elo - half_width, elo + half_width))
    return list(map(SeatEffect, *columns))
