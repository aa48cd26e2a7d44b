"""From the leaderboard of a study's pool to one role's results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from selfplay_league.core.errors import SelfplayError
from selfplay_league.core.leaderboard import LeagueMeasure, Standing
from selfplay_league.core.spec import RoleSpec
from selfplay_league.ratings.estimate import Estimate
from selfplay_league.studies.comparisons import compare_variants
from selfplay_league.studies.file import Study
from selfplay_league.studies.milestones import Milestone
from selfplay_league.studies.results import BotStrength, CurvePoint, RatedSnapshot, RoleResult


def summarise(
    study: Study,
    role: RoleSpec,
    milestones: Sequence[Milestone],
    entered: Mapping[int, int],
    standings: Sequence[Standing],
) -> RoleResult:
    """`entered` has each milestone's id in the pool, whose leaderboard the `standings` are."""
    measure = study.pool.rating.measure
    bots = [row for row in standings if row.name in role.bots]
    zero = next((_strength(row, measure).value for row in bots if row.name == study.anchor), 0.0)
    rows = {row.snapshot: row for row in standings}
    rated = [_rated(each, rows[entered[each.snapshot.id]], measure, zero) for each in milestones]

    by_point: dict[tuple[str, int], list[RatedSnapshot]] = defaultdict(list)
    for each in rated:
        by_point[each.variant, each.point].append(each)
    # A variant's later points replace its earlier ones.
    last = {variant: [each.strength for each in own] for (variant, _), own in by_point.items()}
    return RoleResult(
        role=role.name,
        measure=measure,
        anchor=study.anchor,
        snapshots=rated,
        curves=[_mean_over_seeds(own) for own in by_point.values()],
        comparisons=compare_variants(last),
        bots=[_bot(row, measure, zero) for row in bots],
    )


class _Strength(NamedTuple):
    value: float
    low: float
    high: float


def _strength(row: Standing, measure: LeagueMeasure) -> _Strength:
    value, low, high = {
        "wins": (row.elo, row.elo_low, row.elo_high),
        "score": (row.margin, row.margin_low, row.margin_high),
        "tasks": (row.weighted_score, row.weighted_score_low, row.weighted_score_high),
    }[measure]
    if value is None or low is None or high is None:
        raise SelfplayError(f"{row.name} has no rating by {measure} in the pool; raise `matches`")
    return _Strength(value, low, high)


def _rated(
    milestone: Milestone, row: Standing, measure: LeagueMeasure, zero: float
) -> RatedSnapshot:
    run = milestone.run
    return RatedSnapshot(
        variant=run.variant,
        run=run.number,
        seed=run.seed,
        point=milestone.point,
        league=run.league.name,
        snapshot=milestone.snapshot.name,
        steps=milestone.cost.steps,
        seconds=milestone.cost.seconds,
        strength=_strength(row, measure).value - zero,
        matches=row.matches,
        caveat=row.caveat,
    )


def _bot(row: Standing, measure: LeagueMeasure, zero: float) -> BotStrength:
    strength = _strength(row, measure)
    return BotStrength(
        name=row.name,
        strength=strength.value - zero,
        low=strength.low - zero,
        high=strength.high - zero,
        matches=row.matches,
    )


def _mean_over_seeds(snapshots: Sequence[RatedSnapshot]) -> CurvePoint:
    strength = Estimate.of([each.strength for each in snapshots])
    return CurvePoint(
        variant=snapshots[0].variant,
        point=snapshots[0].point,
        steps=round(fmean(each.steps for each in snapshots)),
        seconds=fmean(each.seconds for each in snapshots),
        strength=strength.mean,
        low=strength.low,
        high=strength.high,
        seeds=len(snapshots),
    )
