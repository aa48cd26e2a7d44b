"""Counting what happens in one part of a train job."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.progress import Measurement, RecentResults, SeatUsage
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import Try
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.forfeits import forfeits_last
from selfplay_league.play.loop import MatchDetails, Tick
from selfplay_league.ratings.wins import win_share
from selfplay_league.training.divergence import DecisionSample
from selfplay_league.training.repeats import Repeats
from selfplay_league.training.start_order import MatchRows, StartOrder

_RETURN_WINDOW = 100
_MOST_MEASUREMENTS = 20
_REMEMBERED = 1000  # results against a snapshot; older ones have decayed to nothing


@dataclass
class _Mean:
    total: float = 0
    count: int = 0

    def add(self, total: float, count: int = 1) -> None:
        self.total += total
        self.count += count


def _counts(keys: NDArray[np.int64]) -> dict[int, int]:
    distinct, counts = np.unique(keys, return_counts=True)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def _means(by_seat: NDArray[np.float64], held: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each match's mean over the seats held, or 0 where there are none. Both are by match and seat.

    Summed from left to right, so that equal scores tie in whichever seats they are.
    """
    cells = np.flatnonzero(held)
    matches = cells // held.shape[1]
    totals = np.bincount(matches, by_seat.take(cells), len(held))
    return totals / np.maximum(np.bincount(matches, minlength=len(held)), 1)


class Tally:
    def __init__(self, role: RoleSpec, recent_returns: Iterable[float], copies: int) -> None:
        self.steps = 0
        self.matches = 0
        self.returns = deque(recent_returns, maxlen=_RETURN_WINDOW)
        self.tries: list[Try] = []  # the learner's
        self.sample = DecisionSample()  # of the learner's
        self._role = role
        self._repeats = Repeats(copies)
        self._results: dict[int, deque[float]] = defaultdict(partial(deque, maxlen=_REMEMBERED))
        self._seats: Counter[int] = Counter()
        self._decisions: Counter[int] = Counter()
        self._start_order = StartOrder()
        self._details: dict[int, MatchDetails] = {}  # by number, until the match is counted
        self._values: dict[str, _Mean] = defaultdict(_Mean)  # since the last update
        self._updates: list[tuple[int, dict[str, _Mean]]] = []

    def add(self, tick: Tick) -> None:
        others = []
        for move in tick.moves:
            self.steps += len(move.turn.copies)
            if move.policy == LEARNER:
                self.sample.add(move.turn)
            else:
                others.append(move.turn.policies)
        if others:
            self._decisions.update(_counts(np.concatenate(others)))
        self._repeats.add(tick)
        if tick.finished:
            self.matches += len(tick.finished)
            self._seats.update(_counts(tick.finished.fixtures.lineups))
            self._details.update(tick.finished.details)
            if due := self._start_order.release(tick.finished):
                self._count(due)

    def _count(self, matches: MatchRows) -> None:
        in_role = np.zeros(matches.lineups.shape[1], np.bool_)
        in_role[list(self._role.seats)] = True
        own = in_role & (matches.lineups == LEARNER)
        rivals = in_role & ~own
        self._add("match_steps", matches.steps)
        if self._details:
            self._count_details(matches, own)
        returns = _means(matches.returns, own)
        if self._role.competitive:
            # Against itself, a competitor's return says nothing of how good it is.
            returns = returns[rivals.any(axis=1)]
            self._count_results(matches, own, rivals)
        self.returns.extend(returns[-_RETURN_WINDOW:].tolist())
        self._add("return", returns)

    def _count_details(self, matches: MatchRows, own: NDArray[np.bool_]) -> None:
        """This also puts the scores of forfeited seats last."""
        values = self._values
        for row, number in enumerate(matches.numbers.tolist()):
            details = self._details.pop(number, None)
            if details is None:
                continue
            for seat in np.flatnonzero(own[row]).tolist():
                if details.metrics:
                    for name, value in details.metrics[seat].items():
                        values[f"match/{name}"].add(value)
                if details.tries:
                    tried = details.tries[seat]
                    self.tries.append(tried)
                    values["lifespan"].add(tried.lifespan)
                    values["task_progress"].add(tried.progress)
            if details.forfeits:
                scores = matches.scores[row].tolist()
                [matches.scores[row]] = forfeits_last([scores], [details.forfeits])

    def _count_results(
        self, matches: MatchRows, own: NDArray[np.bool_], rivals: NDArray[np.bool_]
    ) -> None:
        """One result for each rival in each match, however many seats it had there."""
        cells = np.flatnonzero(rivals)
        count, seats = rivals.shape
        # One number for a rival and a match, which sorts by the rival first.
        pairs = matches.lineups.take(cells) * count + cells // seats
        pairs, places, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
        keys, rows = np.divmod(pairs, count)
        theirs = np.bincount(places, matches.scores.take(cells)) / sizes
        results = win_share(_means(matches.scores, own)[rows], theirs)
        self._add("win_rate", results)
        start = 0
        for key, met in _counts(keys).items():
            self._results[key].extend(results[start : start + met].tolist())
            start += met

    def _add(self, name: str, samples: NDArray[np.float64] | NDArray[np.int64]) -> None:
        if len(samples):
            self._values[name].add(float(samples.sum()), len(samples))

    def updated(self, metrics: Mapping[str, float]) -> None:
        if (distinct := self._repeats.distinct) is not None:
            metrics = {**metrics, "distinct_matches": distinct}
        values = {**self._values, **{name: _Mean(value, 1) for name, value in metrics.items()}}
        self._updates.append((self.steps, values))
        self._values = defaultdict(_Mean)

    @property
    def mean_return(self) -> float | None:
        return fmean(self.returns) if self.returns else None

    def reached(self, target: float | None) -> bool:
        full = len(self.returns) == _RETURN_WINDOW
        return target is not None and full and fmean(self.returns) >= target

    def usage(self, snapshots: Iterable[int]) -> list[SeatUsage]:
        return [
            SeatUsage(
                snapshot=key,
                seats=self._seats[key],
                steps=self._decisions[key],
                results=reduce(RecentResults.plus, self._results[key], RecentResults()),
            )
            for key in snapshots
        ]

    def measurements(self, steps_per_second: float) -> list[Measurement]:
        """Means over a few runs of updates, the last of which ends with the part."""
        updates = [*self._updates, (self.steps, self._values)]
        count = min(len(self._updates), _MOST_MEASUREMENTS) or 1
        measurements = []
        bounds = [number * len(updates) // count for number in range(count + 1)]
        for start, stop in pairwise(bounds):
            run = updates[start:stop]
            pooled = defaultdict(_Mean, steps_per_second=_Mean(steps_per_second, 1))
            for _, values in run:
                for name, mean in values.items():
                    pooled[name].add(mean.total, mean.count)
            means = {name: mean.total / mean.count for name, mean in pooled.items()}
            measurements.append(Measurement(steps=run[-1][0], values=means))
        return measurements
