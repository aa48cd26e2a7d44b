"""Signs that a league's training has gone wrong. Pure functions, free of torch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from selfplay_league.core.leaderboard import Analysis, Standing
from selfplay_league.core.records import Record

_COLLAPSED = 0.05  # of what it was at first
_ALIKE_NATS, _ALIKE_RUN = 1e-3, 3
_STALLED_RUN, _STALLED_ELO = 5, 10
_CYCLIC = 0.25


FindingKind = Literal["forgetting", "cycling", "collapse", "repeats", "alike", "unused", "stalled"]


class Finding(Record):
    kind: FindingKind
    player: str | None
    message: str
    remedy: str


class History(NamedTuple):
    """One learner's."""

    player: str
    snapshots: Sequence[Standing]  # those that are rated, oldest first
    first: Mapping[str, float]  # the first value of each metric
    recent: Sequence[Mapping[str, float]]  # its last measurements, oldest first
    changes: Sequence[float]  # how far each of its last snapshots was from the one before
    frozen_steps: int | None  # by snapshots other than bots; None if the game has no frozen seats
    resets: bool = False  # so that one snapshot need not be better than the last


def diagnose(learners: Sequence[History], analysis: Analysis) -> list[Finding]:
    found = list(_cycling(learners, analysis))
    for history in learners:
        checks = [_collapse, _repeats, _alike, _unused] + [_stalled] * (not history.resets)
        found += _forgetting(history, analysis) if not history.resets else ()
        found += [finding for check in checks for finding in check(history)]
    return found


def _cycling(learners: Sequence[History], analysis: Analysis) -> Iterator[Finding]:
    """Exploiters are meant to beat what they were not made for, and lose to the rest."""
    for history in learners:
        own = [each.name for each in history.snapshots]
        lately = set(own[len(own) // 2 :])
        cycles = [
            c for c in analysis.cycles if {*c.names} <= {*own} and len(lately & {*c.names}) > 1
        ]
        if cycles and analysis.cyclicity >= _CYCLIC and not history.resets:
            names, rates = cycles[0].names, cycles[0].win_rates
            steps = zip(names, [*names[1:], names[0]], rates, strict=True)
            yield Finding(
                kind="cycling",
                player=history.player,
                message=f"{history.player} is going in circles: "
                + ", ".join(f"{a} beats {b} ({rate:.0%})" for a, b, rate in steps)
                + ".",
                remedy='Train against more of the past, with preset = "fictitious" or "psro".',
            )


def _forgetting(history: History, analysis: Analysis) -> Iterator[Finding]:
    if len(history.snapshots) < 2:
        return
    *older, newest = history.snapshots
    table = analysis.payoffs
    place = {id: n for n, id in enumerate(table.snapshots)}
    evidence = {}  # by how many standard errors the newest is worse
    for old in older:
        errors = math.hypot(*((each.elo_high - each.elo_low) / 3.92 for each in (old, newest)))
        evidence[f"is rated {old.elo - newest.elo:,.0f} Elo below {old.name}"] = (
            old.elo - newest.elo
        ) / max(errors, 1)
        row, column = place.get(newest.snapshot), place.get(old.snapshot)
        if row is not None and column is not None and (count := table.counts[row][column]):
            rate = table.win_rates[row][column] or 0
            evidence[f"scores {rate:.0%} in {count:,.0f} matches against {old.name}"] = (
                1 - 2 * rate
            ) * math.sqrt(count)
    worst = max(evidence, key=evidence.__getitem__)
    if evidence[worst] > 3:  # strict, since there is one try for each older snapshot
        yield Finding(
            kind="forgetting",
            player=history.player,
            message=f"{history.player} is forgetting: {newest.name} {worst}.",
            remedy='Set opponents.sampler = "prioritised", and lower opponents.mirror.',
        )


def _fallen(history: History, metric: str) -> tuple[float, float] | None:
    lately = [each[metric] for each in history.recent if metric in each]
    first = history.first.get(metric, 0)
    return (first, fmean(lately)) if lately and fmean(lately) < _COLLAPSED * first > 0 else None


def _collapse(history: History) -> Iterator[Finding]:
    if fallen := _fallen(history, "entropy"):
        yield Finding(
            kind="collapse",
            player=history.player,
            message=f"{history.player} has stopped exploring: its entropy fell from "
            f"{fallen[0]:.2f} to {fallen[1]:.3f}.",
            remedy="Unless it has solved the game, raise ppo.entropy_weight.",
        )


def _repeats(history: History) -> Iterator[Finding]:
    if fallen := _fallen(history, "distinct_matches"):
        yield Finding(
            kind="repeats",
            player=history.player,
            message=f"{history.player} plays the same matches over and over: {fallen[1]:.1%} of "
            f"them differ, where {fallen[0]:.0%} did at first.",
            remedy="Raise training.random_opening or ppo.entropy_weight.",
        )


def _alike(history: History) -> Iterator[Finding]:
    changes = history.changes[-_ALIKE_RUN:]
    if len(changes) == _ALIKE_RUN and max(changes) < _ALIKE_NATS:
        yield Finding(
            kind="alike",
            player=history.player,
            message=f"The last {_ALIKE_RUN + 1} snapshots of {history.player} act alike: each is "
            f"within {max(changes):.1g} nats of the one before.",
            remedy="Raise training.snapshot_every or ppo.learning_rate, or stop training.",
        )


def _unused(history: History) -> Iterator[Finding]:
    if history.frozen_steps == 0 and len(history.snapshots) >= 3:
        yield Finding(
            kind="unused",
            player=history.player,
            message=f"{history.player} has {len(history.snapshots)} snapshots, and has never "
            "trained against any snapshot.",
            remedy="Lower opponents.mirror or its share of the seats, or train the other roles.",
        )


def _stalled(history: History) -> Iterator[Finding]:
    elos = [each.elo for each in history.snapshots[-2 * _STALLED_RUN :]]
    if len(elos) < 2 * _STALLED_RUN:
        return
    gain = fmean(elos[_STALLED_RUN:]) - fmean(elos[:_STALLED_RUN])
    if gain < _STALLED_ELO:
        yield Finding(
            kind="stalled",
            player=history.player,
            message=f"The rating of {history.player} has stalled: its last {_STALLED_RUN} "
            f"snapshots average {gain:+,.0f} Elo beside the {_STALLED_RUN} before.",
            remedy="Confirm it with `selfplay evaluate`. Then stop, or try harder opponents, "
            "a larger network or a lower ppo.learning_rate.",
        )
