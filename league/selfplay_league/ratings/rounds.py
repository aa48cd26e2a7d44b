"""From seats' scores to snapshots' scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, Protocol


class Scored(Protocol):
    @property
    def lineup(self) -> Sequence[int]: ...

    @property
    def scores(self) -> Sequence[float]: ...

    @property
    def rated(self) -> Sequence[int]:
        """The contenders' seats. Partners' scores count for nobody."""


class Scores(NamedTuple):
    """A match that is no more than `Scored`."""

    lineup: Sequence[int]
    scores: Sequence[float]
    rated: Sequence[int]


def snapshot_scores(matches: Iterable[Scored]) -> dict[int, list[float]]:
    """Each contender's score in each match that it played: the mean over its seats."""
    scores = defaultdict(list)
    for match in matches:
        held = defaultdict(list)
        for seat in match.rated:
            held[match.lineup[seat]].append(match.scores[seat])
        for snapshot, own in held.items():
            scores[snapshot].append(fmean(own))
    return dict(scores)
