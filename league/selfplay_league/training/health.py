"""Signs that a league's training has gone wrong. Pure functions, free of torch."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from selfplay_league.core.leaderboard import Analysis, PayoffTable, Standing
from selfplay_league.core.records import Record
from selfplay_league.ratings.likelihood import ELO_PER_DEVIATION
from selfplay_league.training.remedies import remedies_for

_COLLAPSED = 0.05  # of what it was at first
_ALIKE_NATS = 1e-3
_ALIKE_RUN = 3
_STALLED_RUN = 5
_STALLED_ELO = 10  # by `score`, this is normalised Elo
_FORGETTING_ERRORS = 3  # strict, since there is one try for each older snapshot
_INTERVAL_IN_ERRORS = 3.92
_RANDOM_RUN = 3
_RANDOM_ERRORS = 2
_RANDOM_MATCHES = 40
_RANDOM_ELO = 100  # one that has won every match is far ahead, and yet has a wide interval
_CYCLIC = 0.25


FindingKind = Literal["forgetting", "cycling", "collapse", "repeats", "alike", "unused", "stalled"]


class Finding(Record):
    kind: FindingKind
    player: str | None
    message: str
    remedy: str


class LearnerHistory(NamedTuple):
    player: str
    snapshots: Sequence[Standing]  # those that are rated, oldest first
    first: Mapping[str, float]  # the first value of each metric
    recent: Sequence[Mapping[str, float]]  # its last measurements, oldest first
    changes: Sequence[float]  # how far each of its last snapshots was from the one before
    frozen_steps: int | None  # by snapshots other than bots; None if the game has no frozen seats
    resets: bool = False  # so that one snapshot need not be better than the last
    random: Standing | None = None  # of that bot, in the learner's role
    algorithm: str | None = None  # as `training.algorithm` names it


def diagnose(learners: Sequence[LearnerHistory], analysis: Analysis) -> list[Finding]:
    """Ratings are read by the league's measure: margins if they have them, and else Elo."""
    # Exploiters are meant to beat what they were made for, and lose to the rest.
    found = [_cycling(history, analysis) for history in learners if not history.resets]
    for history in learners:
        if not history.resets:
            found.append(_forgetting(history, analysis))
        found += [_collapse(history), _repeats(history), _alike(history), _unused(history)]
        if not history.resets:
            found.append(_no_better_than_random(history, analysis) or _stalled(history, analysis))
    return [finding for finding in found if finding]


def _cycling(history: LearnerHistory, analysis: Analysis) -> Finding | None:
    own = [each.name for each in history.snapshots]
    recent = set(own[len(own) // 2 :])
    cycles = [
        cycle
        for cycle in analysis.cycles
        if set(cycle.names) <= set(own) and len(recent.intersection(cycle.names)) > 1
    ]
    if not cycles or analysis.cyclicity < _CYCLIC:
        return None
    cycle = cycles[0]
    losers = [*cycle.names[1:], cycle.names[0]]
    steps = ", ".join(
        f"{winner} beats {loser} ({edge})"
        for winner, loser, edge in zip(cycle.names, losers, cycle.edges, strict=True)
    )
    return Finding(
        kind="cycling",
        player=history.player,
        message=f"{history.player} is going in circles: {steps}.",
        remedy=remedies_for(history.algorithm).cycling,
    )


class _Shortfall(NamedTuple):
    """One sign that the newest snapshot is worse than an older one."""

    standard_errors: float
    words: str


def _forgetting(history: LearnerHistory, analysis: Analysis) -> Finding | None:
    if len(history.snapshots) < 2:
        return None
    *older, newest = history.snapshots
    signs: list[_Shortfall | None] = []
    for old in older:
        signs.append(_rated_below(newest, old))
        signs.append(_beaten_by(newest, old, analysis.payoffs))
    worst = max(filter(None, signs), key=lambda sign: sign.standard_errors)
    if worst.standard_errors <= _FORGETTING_ERRORS:
        return None
    return Finding(
        kind="forgetting",
        player=history.player,
        message=f"{history.player} is forgetting: {newest.name} {worst.words}.",
        remedy='Set opponents.sampler = "prioritised", and lower opponents.mirror.',
    )


def _rated_below(newest: Standing, old: Standing) -> _Shortfall:
    if newest.margin is None or old.margin is None:
        gap = old.elo - newest.elo
        width = math.hypot(old.elo_high - old.elo_low, newest.elo_high - newest.elo_low)
        error = max(width / _INTERVAL_IN_ERRORS, 1)
        return _Shortfall(gap / error, f"is rated {gap:,.0f} Elo below {old.name}")
    gap = old.margin - newest.margin
    width = math.hypot(_margin_width(old), _margin_width(newest))
    error = max(width / _INTERVAL_IN_ERRORS, 1e-9)
    return _Shortfall(gap / error, f"is rated {gap:.3g} in score below {old.name}")


def _margin_width(standing: Standing) -> float:
    return (standing.margin_high or 0) - (standing.margin_low or 0)


def _beaten_by(newest: Standing, old: Standing, table: PayoffTable) -> _Shortfall | None:
    if newest.snapshot not in table.snapshots or old.snapshot not in table.snapshots:
        return None
    row = table.snapshots.index(newest.snapshot)
    column = table.snapshots.index(old.snapshot)
    count = table.counts[row][column]
    if not count:
        return None
    matches = f"in {count:,.0f} matches against {old.name}"
    if table.margins:
        margin = table.margins[row][column] or 0
        error = table.margin_errors[row][column] or math.inf
        return _Shortfall(-margin / error, f"has a mean margin of {margin:+.3g} {matches}")
    rate = table.win_rates[row][column] or 0
    return _Shortfall((1 - 2 * rate) * math.sqrt(count), f"scores {rate:.0%} {matches}")


class _Fall(NamedTuple):
    first: float
    now: float


def _fallen(history: LearnerHistory, metric: str) -> _Fall | None:
    recent = [each[metric] for each in history.recent if metric in each]
    first = history.first.get(metric, 0)
    if recent and first > 0 and fmean(recent) < _COLLAPSED * first:
        return _Fall(first, fmean(recent))
    return None


def _collapse(history: LearnerHistory) -> Finding | None:
    fall = _fallen(history, "entropy")
    if not fall:
        return None
    return Finding(
        kind="collapse",
        player=history.player,
        message=f"{history.player} has stopped exploring: its entropy fell from "
        f"{fall.first:.2f} to {fall.now:.3f}.",
        remedy=remedies_for(history.algorithm).collapse,
    )


def _repeats(history: LearnerHistory) -> Finding | None:
    fall = _fallen(history, "distinct_matches")
    if not fall:
        return None
    return Finding(
        kind="repeats",
        player=history.player,
        message=f"{history.player} plays the same matches over and over: {fall.now:.1%} of "
        f"them differ, where {fall.first:.0%} did at first.",
        remedy=remedies_for(history.algorithm).repeats,
    )


def _alike(history: LearnerHistory) -> Finding | None:
    changes = history.changes[-_ALIKE_RUN:]
    if len(changes) < _ALIKE_RUN or max(changes) >= _ALIKE_NATS:
        return None
    return Finding(
        kind="alike",
        player=history.player,
        message=f"The last {_ALIKE_RUN + 1} snapshots of {history.player} act alike: each is "
        f"within {max(changes):.1g} nats of the one before.",
        remedy=remedies_for(history.algorithm).alike,
    )


def _unused(history: LearnerHistory) -> Finding | None:
    if history.frozen_steps != 0 or len(history.snapshots) < 3:
        return None
    return Finding(
        kind="unused",
        player=history.player,
        message=f"{history.player} has {len(history.snapshots)} snapshots, and has never "
        "trained against any snapshot.",
        remedy="Lower opponents.mirror or its share of the seats, or train the other roles.",
    )


def _no_better_than_random(history: LearnerHistory, analysis: Analysis) -> Finding | None:
    """It counts as `stalled`, since clients of release 0.1.0 refuse a kind that they lack."""
    random = history.random
    last = history.snapshots[-_RANDOM_RUN:]
    matches = sum(each.matches for each in last)
    if not random or min(matches, random.matches) < _RANDOM_MATCHES:
        return None
    if any(_rated_below(random, each).standard_errors > _RANDOM_ERRORS for each in last):
        return None
    margins = [each.margin for each in last if each.margin is not None]
    if random.margin is None:
        lead = fmean(each.elo for each in last) - random.elo
        enough: float = _RANDOM_ELO
        words = f"{lead:+,.0f} Elo"
    elif margins:
        lead = fmean(margins) - random.margin
        enough = _RANDOM_ELO / ELO_PER_DEVIATION * (analysis.margin_deviation or 0)
        words = f"{lead:+.3g} in score"
    else:
        return None  # the fit has yet to catch up
    if lead > enough:
        return None
    return Finding(
        kind="stalled",
        player=history.player,
        message=f"{history.player} is no better than random, as far as {matches:,} rated matches "
        f"show: its latest snapshots average {words} beside that bot.",
        remedy=remedies_for(history.algorithm).no_better_than_random,
    )


def _stalled(history: LearnerHistory, analysis: Analysis) -> Finding | None:
    last = history.snapshots[-2 * _STALLED_RUN :]
    if len(last) < 2 * _STALLED_RUN:
        return None
    margins = [each.margin for each in last if each.margin is not None]
    if not margins:
        gain = _gain([each.elo for each in last])
        enough: float = _STALLED_ELO
        words = f"{gain:+,.0f} Elo"
    elif len(margins) == len(last) and analysis.margin_deviation:
        gain = _gain(margins)
        enough = _STALLED_ELO / ELO_PER_DEVIATION * analysis.margin_deviation
        words = f"{gain:+.3g} in score"
    else:
        return None  # the fit or the analysis has yet to catch up
    if gain >= enough:
        return None
    return Finding(
        kind="stalled",
        player=history.player,
        message=f"The rating of {history.player} has stalled: its last {_STALLED_RUN} "
        f"snapshots average {words} beside the {_STALLED_RUN} before.",
        remedy=remedies_for(history.algorithm).stalled,
    )


def _gain(ratings: Sequence[float]) -> float:
    return fmean(ratings[_STALLED_RUN:]) - fmean(ratings[:_STALLED_RUN])
