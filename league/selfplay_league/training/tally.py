"""Counting what happens in one part of a train job."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial, reduce
from itertools import pairwise
from statistics import fmean

from selfplay_league.core.progress import Measurement, RecentResults, SeatUsage
from selfplay_league.core.spec import RoleSpec
from selfplay_league.core.task_results import Try
from selfplay_league.matchmaking.lineups import Lineup
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.forfeits import forfeits_last
from selfplay_league.play.loop import PlayedMatch, Tick
from selfplay_league.ratings.wins import win_share
from selfplay_league.training.divergence import DecisionSample
from selfplay_league.training.repeats import Repeats

RETURN_WINDOW = 100
_MOST_MEASUREMENTS = 20
_REMEMBERED = 1000  # results against a snapshot; older ones have decayed to nothing


def _sides(role: RoleSpec, lineup: Lineup) -> tuple[list[int], dict[int, list[int]]]:
    """The learner's seats, and those of each other policy in its role."""
    held = defaultdict(list)
    for seat in role.seats:
        held[lineup[seat]].append(seat)
    return held.pop(LEARNER), held


def _mean(by_seat: list[float], seats: list[int]) -> float:
    return by_seat[seats[0]] if len(seats) == 1 else fmean(by_seat[seat] for seat in seats)


class Tally:
    def __init__(self, role: RoleSpec, recent_returns: Iterable[float], copies: int = 1) -> None:
        self.steps = self.matches = 0
        self.returns = deque(recent_returns, maxlen=RETURN_WINDOW)
        self.tries: list[Try] = []  # the learner's
        self.sample = DecisionSample()  # of the learner's
        self._role = role
        self._repeats = Repeats(copies)
        self._results: dict[int, deque[float]] = defaultdict(partial(deque, maxlen=_REMEMBERED))
        self._sides = lru_cache(1024)(partial(_sides, role))
        self._seats: Counter[int] = Counter()
        self._decisions: Counter[int] = Counter()
        self._early: dict[int, PlayedMatch] = {}
        self._counted = 0
        self._values: dict[str, list[float]] = defaultdict(list)  # since the last update
        self._updates: list[tuple[int, dict[str, list[float]]]] = []

    def add(self, tick: Tick) -> None:
        for move in tick.moves:
            self.steps += len(move.turn.copies)
            if move.policy == LEARNER:
                self.sample.add(move.turn)
            else:
                self._decisions.update(move.turn.policies.tolist())
        self._repeats.add(tick)
        self.matches += len(tick.finished)
        self._seats.update([key for match in tick.finished for key in match.fixture.lineup])
        # Short matches finish first, so matches are counted in the order that they began.
        self._early.update({match.number: match for match in tick.finished})
        while match := self._early.pop(self._counted, None):
            self._counted += 1
            self._count(match)

    def _count(self, match: PlayedMatch) -> None:
        own, rivals = self._sides(match.fixture.lineup)
        values = self._values
        values["match_steps"].append(match.steps)
        if match.metrics:
            for seat in own:
                for name, value in match.metrics[seat].items():
                    values[f"match/{name}"].append(value)
        if match.tries:
            for seat in own:
                tried = match.tries[seat]
                self.tries.append(tried)
                values["lifespan"].append(tried.lifespan)
                values["task_progress"].append(tried.progress)
        if self._role.competitive and not rivals:
            return  # against itself, a competitor's return says nothing of how good it is
        self.returns.append(_mean(match.returns, own))
        values["return"].append(self.returns[-1])
        if self._role.competitive:
            scores = match.scores
            if match.forfeits:
                [scores] = forfeits_last([scores], [match.forfeits])
            ours = _mean(scores, own)
            for key, seats in rivals.items():
                result = win_share(ours, _mean(scores, seats))
                self._results[key].append(result)
                values["win_rate"].append(result)

    def updated(self, metrics: Mapping[str, float]) -> None:
        if (distinct := self._repeats.distinct) is not None:
            metrics = {**metrics, "distinct_matches": distinct}
        values = {**self._values, **{name: [value] for name, value in metrics.items()}}
        self._updates.append((self.steps, values))
        self._values = defaultdict(list)

    @property
    def mean_return(self) -> float | None:
        return fmean(self.returns) if self.returns else None

    def reached(self, target: float | None) -> bool:
        full = len(self.returns) == RETURN_WINDOW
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
            pooled = defaultdict(list, steps_per_second=[steps_per_second])
            for _, values in run:
                for name, samples in values.items():
                    pooled[name] += samples
            means = {name: fmean(samples) for name, samples in pooled.items()}
            measurements.append(Measurement(steps=run[-1][0], values=means))
        return measurements
