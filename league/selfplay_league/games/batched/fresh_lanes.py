"""Lanes that share nothing: each match has a new batch of one lane to itself."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.arena import Info
from selfplay_league.games.batched.lanes import Lanes, LaneStep, LaneViews
from selfplay_league.games.pictures import Picture

_ONLY_LANE = np.zeros(1, np.intp)


class FreshLanes:
    def __init__(self, make: Callable[[], Lanes]) -> None:
        self._make = make
        self._batches: dict[int, Lanes] = {}

    def reset(self, lanes: NDArray[np.intp], seeds: NDArray[np.uint64]) -> LaneViews:
        shown = []
        for row, lane in enumerate(lanes.tolist()):
            if lane in self._batches:
                self._batches[lane].close()
            self._batches[lane] = self._make()
            shown.append(self._batches[lane].reset(_ONLY_LANE, seeds[[row]]))
        return _joined(lanes, shown)

    def step(self, lanes: NDArray[np.intp], actions: NDArray[np.float32]) -> LaneStep:
        steps = [
            self._batches[lane].step(_ONLY_LANE, actions[[row]])
            for row, lane in enumerate(lanes.tolist())
        ]
        return LaneStep(
            rewards=np.concatenate([step.rewards for step in steps]),
            terminated=np.concatenate([step.terminated for step in steps]),
            truncated=np.concatenate([step.truncated for step in steps]),
            shown=_joined(lanes, [step.shown for step in steps]),
        )

    def info(self, lane: int, seat: int) -> Info:
        return self._batches[lane].info(0, seat)

    def picture(self) -> Picture:
        return self._batches[0].picture()

    def game_object(self) -> object:
        return self._batches[0].game_object()

    def close(self) -> None:
        for batch in self._batches.values():
            batch.close()


def _joined(lanes: NDArray[np.intp], shown: list[LaneViews]) -> LaneViews:
    seen = [each.observation for each in shown if len(each.seats)]
    leaves = seen[0] if seen else {}
    return LaneViews(
        lanes=lanes.repeat([len(each.seats) for each in shown]),
        seats=np.concatenate([each.seats for each in shown]),
        observation={leaf: np.concatenate([each[leaf] for each in seen]) for leaf in leaves},
        legal=np.concatenate([each.legal for each in shown]),
    )
