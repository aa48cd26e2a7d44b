"""The leaderboard: a fit to all of a role's rated matches, and how sure it is."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat, Measure
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.comparisons import compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.meetings import margins_vary
from selfplay_league.ratings.ranks import RankOdds, rank_odds
from selfplay_league.ratings.scales import (
    UNKNOWN_DEVIATION,
    Connectivity,
    Scale,
    Z,
    elo_scale,
    find_connectivity,
    margin_scale,
    normalised_elo,
)
from selfplay_league.ratings.solution import Solution


@dataclass(frozen=True)
class Rating:
    snapshot: int
    elo: float
    elo_low: float
    elo_high: float
    error: float
    """The standard error against its own opponents, without the anchor's share.

    It is that of `normalised_elo` if there is one, and else of `elo`.
    """
    caveat: Caveat | None
    """Why the results alone do not fix `elo`, if they do not."""
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    p_best: float = 0.0
    margin: float | None = None
    margin_low: float | None = None
    margin_high: float | None = None
    normalised_elo: float | None = None
    """`margin` in units of its noise, as Elo, for the scheduler. These four need `score`."""
    weighted_score: float | None = None
    weighted_score_low: float | None = None
    weighted_score_high: float | None = None


class SeatEffect(NamedTuple):
    """What a seat is worth beside the mean of all seats, with its 95% interval."""

    seat: int
    elo: float
    elo_low: float
    elo_high: float
    margin: float | None = None
    margin_low: float | None = None
    margin_high: float | None = None


class MeasureLeader(NamedTuple):
    snapshot: int
    p_best: float


@dataclass(frozen=True)
class Fit:
    ratings: dict[int, Rating]
    """By snapshot, best first, with the unplayed last."""
    seats: list[SeatEffect]
    anchor: int | None
    """The snapshot at 0, or None where the mean is."""
    rival_leaders: dict[Measure, MeasureLeader] | None = None
    """Each measure's first, if they differ."""
    solution: Solution | None = field(default=None, compare=False, repr=False)
    """For an analysis of the same matches to start from. None if nobody has met anybody."""


def refit(
    entries: Entries,
    ranked: Iterable[int] | None = None,
    anchor: int | None = None,
    measure: Measure = "wins",
) -> Fit:
    """Rate every snapshot in `entries` or `ranked`. The order of the rows changes no bit of `elo`.

    Only the `ranked` (by default all) get ranks and `p_best`; the others' matches still count.
    An `anchor` that has met nobody gives way to the mean.
    """
    comparisons = compare(entries)
    ids = comparisons.sides.snapshots
    listed = set(ids.tolist() if ranked is None else map(int, ranked))
    fit = Fit({}, [], None)
    if len(comparisons.pair):
        fit = fit_solution(Solution(comparisons, listed), anchor, measure)

    ratings = dict(fit.ratings)
    known = [each.elo for each in ratings.values() if each.caveat != "unconnected"]
    mean = float(np.mean(known or 0))
    half_width = Z * max(UNKNOWN_DEVIATION, float(np.std(known or 0)))
    rank = len(listed & ratings.keys())
    for id in sorted((listed | set(ids.tolist())) - ratings.keys()):
        ratings[id] = Rating(
            snapshot=id,
            elo=mean,
            elo_low=mean - half_width,
            elo_high=mean + half_width,
            error=UNKNOWN_DEVIATION,
            caveat="unplayed",
        )
        if id in listed:
            rank += 1
            ratings[id] = replace(ratings[id], rank=rank, rank_low=1, rank_high=len(listed))
    return replace(fit, ratings=ratings)


def fit_solution(solution: Solution, anchor: int | None, measure: Measure) -> Fit:
    """The same for those that have met anyone. One solution serves any anchor and measure."""
    sides = solution.comparisons.sides
    ids = sides.snapshots
    connectivity = find_connectivity(solution, anchor)
    scales: dict[Measure, Scale] = {"wins": elo_scale(solution, connectivity)}
    if measure == "score":
        scales["score"] = margin_scale(solution, connectivity)

    scale = scales[measure]
    order = _best_first(scale, solution.played)
    ratings = {
        ids.item(row): _rating(ids.item(row), row, connectivity, scales, measure) for row in order
    }
    rivals = order[solution.contending[order]]
    if len(rivals):
        best_first = [ratings[id] for id in ids[rivals].tolist()]
        ratings |= with_ranks(best_first, _odds(scale, solution, rivals))
    return Fit(
        ratings=ratings,
        seats=_seats(sides.seats, scales, measure),
        anchor=anchor if connectivity.origin.anchored.any() else None,
        rival_leaders=_rival_leaders(solution, connectivity, rivals, scales),
        solution=solution,
    )


def with_ranks(best_first: Iterable[Rating], odds: RankOdds) -> dict[int, Rating]:
    """By snapshot. `odds` are in the same order. An interval of ranks always holds the rank."""
    ratings = {}
    for place, rating in enumerate(best_first):
        rank = place + 1
        ratings[rating.snapshot] = replace(
            rating,
            rank=rank,
            rank_low=min(odds.low.item(place), rank),
            rank_high=max(odds.high.item(place), rank),
            p_best=odds.p_best.item(place),
        )
    return ratings


def _odds(scale: Scale, solution: Solution, rivals: Ints) -> RankOdds:
    """`rivals` are the rows of the contending snapshots, in any order."""
    columns = np.searchsorted(np.flatnonzero(solution.contending), rivals)
    return rank_odds(scale.snapshots.value[rivals], scale.draws[:, columns])


def _rounded(elo: Floats) -> Floats:
    """So that equals tie."""
    return elo.round(6) + 0


def _best_first(scale: Scale, played: Bools) -> Ints:
    order = np.argsort(-_rounded(scale.snapshots.value * scale.elo_per_unit), kind="stable")
    return order[played[order]]


def _rating(
    id: int, row: int, connectivity: Connectivity, scales: dict[Measure, Scale], measure: Measure
) -> Rating:
    elo = scales["wins"].snapshots
    scale = scales[measure]
    rating = Rating(
        snapshot=id,
        elo=elo.value.item(row),
        elo_low=elo.low.item(row),
        elo_high=elo.high.item(row),
        error=scale.conditional_error.item(row) * scale.elo_per_unit,
        caveat=next((name for name, holds in connectivity.caveats.items() if holds[row]), None),
    )
    if measure == "wins":
        return rating
    margin = scale.snapshots
    return replace(
        rating,
        margin=margin.value.item(row),
        margin_low=margin.low.item(row),
        margin_high=margin.high.item(row),
        normalised_elo=round(margin.value.item(row) * scale.elo_per_unit, 6) + 0,
    )


def _seats(seats: Ints, scales: dict[Measure, Scale], measure: Measure) -> list[SeatEffect]:
    if len(seats) < 2:
        return []
    columns = [seats, *scales["wins"].seats]
    if measure == "score":
        columns += scales["score"].seats
    return list(map(SeatEffect, *(column.tolist() for column in columns)))


def _rival_leaders(
    solution: Solution, connectivity: Connectivity, rivals: Ints, scales: dict[Measure, Scale]
) -> dict[Measure, MeasureLeader] | None:
    """None if anyone is first, or tied for first, by both measures."""
    # Where every win is as large as any other, the two measures count the same thing.
    if not len(rivals) or not margins_vary(solution.comparisons):
        return None
    ratings: dict[Measure, Floats] = {
        "wins": _rounded(scales["wins"].snapshots.value[rivals]),
        "score": _rounded(normalised_elo(solution, connectivity)[rivals]),
    }
    first = {measure: own == own.max() for measure, own in ratings.items()}
    if (first["wins"] & first["score"]).any():
        return None
    if "score" not in scales:
        scales = scales | {"score": margin_scale(solution, connectivity)}
    ids = solution.comparisons.sides.snapshots
    leaders = {}
    for measure, scale in scales.items():
        place = int(first[measure].argmax())
        odds = _odds(scale, solution, rivals)
        leaders[measure] = MeasureLeader(ids.item(rivals[place]), odds.p_best.item(place))
    return leaders
