"""The leaderboard: a fit to all of a role's rated matches, and how sure it is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from selfplay_league.core.leaderboard import Caveat, Measure
from selfplay_league.ratings.arrays import Bools, Floats, Ints
from selfplay_league.ratings.comparisons import Comparisons, compare
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.meetings import find_meetings, margins_vary
from selfplay_league.ratings.priors import choose_priors
from selfplay_league.ratings.ranks import rank_odds
from selfplay_league.ratings.scales import UNKNOWN, Field, Scale, Z, elo_scale, margin_scale, survey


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


class SeatEffect(NamedTuple):
    """What a seat is worth beside the mean of all seats, with its 95% interval."""

    seat: int
    elo: float
    elo_low: float
    elo_high: float
    margin: float | None = None
    margin_low: float | None = None
    margin_high: float | None = None


class Leader(NamedTuple):
    snapshot: int
    p_best: float


@dataclass(frozen=True)
class Fit:
    ratings: dict[int, Rating]
    """By snapshot, best first, with the unplayed last."""
    seats: list[SeatEffect]
    anchor: int | None
    """The snapshot at 0, or None where the mean is."""
    rival_leaders: dict[Measure, Leader] | None = None
    """Each measure's first, if they differ."""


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
        fit = _fit_played(comparisons, np.isin(ids, list(listed)), anchor, measure)

    ratings = dict(fit.ratings)
    known = [each.elo for each in ratings.values() if each.caveat != "unconnected"]
    mean = float(np.mean(known or 0))
    half_width = Z * max(UNKNOWN, float(np.std(known or 0)))
    rank = len(listed & ratings.keys())
    for id in sorted((listed | set(ids.tolist())) - ratings.keys()):
        ratings[id] = Rating(id, mean, mean - half_width, mean + half_width, UNKNOWN, "unplayed")
        if id in listed:
            rank += 1
            ratings[id] = replace(ratings[id], rank=rank, rank_low=1, rank_high=len(listed))
    return replace(fit, ratings=ratings)


def _fit_played(
    comparisons: Comparisons, ranked: Bools, anchor: int | None, measure: Measure
) -> Fit:
    ids = comparisons.sides.snapshots
    field = survey(comparisons, choose_priors(comparisons), anchor)
    scales: dict[Measure, Scale] = {"wins": elo_scale(comparisons, field)}
    # Where every win is as large as any other, the two measures count the same thing.
    can_disagree = margins_vary(comparisons)
    if measure == "score" or can_disagree:
        scales["score"] = margin_scale(find_meetings(comparisons), field, ranked)

    scale = scales[measure]
    order = _best_first(scale, field.played)
    ratings = {ids.item(row): _rating(ids.item(row), row, field, scales, measure) for row in order}
    rivals = order[ranked[order]]
    if len(rivals):
        odds = rank_odds(scale.snapshots.value[rivals], scale.draws[:, rivals])
        for place, id in enumerate(ids[rivals].tolist()):
            rank = place + 1
            ratings[id] = replace(
                ratings[id],
                rank=rank,
                rank_low=min(odds.low.item(place), rank),
                rank_high=max(odds.high.item(place), rank),
                p_best=odds.p_best.item(place),
            )
    return Fit(
        ratings=ratings,
        seats=_seats(comparisons.sides.seats, scales, measure),
        anchor=anchor if field.anchored.any() else None,
        rival_leaders=_rival_leaders(ids, rivals, scales) if can_disagree and len(rivals) else None,
    )


def _in_elo(scale: Scale) -> Floats:
    """`[snapshots]`, rounded so that equals tie."""
    return (scale.snapshots.value * scale.elo_per_unit).round(6) + 0


def _best_first(scale: Scale, played: Bools) -> Ints:
    order = np.argsort(-_in_elo(scale), kind="stable")
    return order[played[order]]


def _rating(
    id: int, row: int, field: Field, scales: dict[Measure, Scale], measure: Measure
) -> Rating:
    elo = scales["wins"].snapshots
    scale = scales[measure]
    rating = Rating(
        snapshot=id,
        elo=elo.value.item(row),
        elo_low=elo.low.item(row),
        elo_high=elo.high.item(row),
        error=scale.conditional_error.item(row) * scale.elo_per_unit,
        caveat=next((name for name, holds in field.caveats.items() if holds[row]), None),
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
    ids: Ints, rivals: Ints, scales: dict[Measure, Scale]
) -> dict[Measure, Leader] | None:
    """None if anyone is first, or tied for first, by both measures."""
    ratings = {measure: _in_elo(scale)[rivals] for measure, scale in scales.items()}
    first = {measure: own == own.max() for measure, own in ratings.items()}
    if (first["wins"] & first["score"]).any():
        return None
    leaders = {}
    for measure, scale in scales.items():
        place = int(first[measure].argmax())
        odds = rank_odds(scale.snapshots.value[rivals], scale.draws[:, rivals])
        leaders[measure] = Leader(ids.item(rivals[place]), odds.p_best.item(place))
    return leaders
