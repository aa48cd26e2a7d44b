"""Counting what happens in one part of a train job."""

from collections import Counter, deque
from collections.abc import Iterable
from statistics import fmean

from selfplay_league.games.spec import RoleSpec
from selfplay_league.matchmaking.lineups import LEARNER
from selfplay_league.play.loop import Played, Tick
from selfplay_league.training.progress import SeatUsage

RETURN_WINDOW = 100


class Tally:
    def __init__(self, role: RoleSpec, recent_returns: Iterable[float]) -> None:
        self.steps = self.matches = 0
        self.returns = deque(recent_returns, maxlen=RETURN_WINDOW)
        self._role = role
        self._seats: Counter[int] = Counter()
        self._decisions: Counter[int] = Counter()
        self._early: dict[int, Played] = {}
        self._counted = 0

    def add(self, tick: Tick) -> None:
        for move in tick.moves:
            self.steps += len(move.turn.copies)
            self._decisions[move.policy] += len(move.turn.copies)
        self.matches += len(tick.finished)
        self._seats.update(key for match in tick.finished for key in match.fixture.lineup)
        # Short matches finish first, so returns are counted in the order that matches began.
        self._early.update((match.number, match) for match in tick.finished)
        while match := self._early.pop(self._counted, None):
            self._counted += 1
            lineup = match.fixture.lineup
            if not (self._role.competitive and lineup.count(LEARNER) == len(lineup)):
                self.returns.append(match.returns[lineup.index(LEARNER)])

    @property
    def mean_return(self) -> float | None:
        return fmean(self.returns) if self.returns else None

    def reached(self, target: float | None) -> bool:
        full = len(self.returns) == RETURN_WINDOW
        return target is not None and full and fmean(self.returns) >= target

    def usage(self, snapshots: Iterable[int]) -> list[SeatUsage]:
        return [
            SeatUsage(snapshot=key, seats=self._seats[key], steps=self._decisions[key])
            for key in snapshots
        ]
