"""From seats' scores to snapshots' scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean


def snapshot_scores(
    matches: Iterable[tuple[Sequence[int], Sequence[float]]],
) -> dict[int, list[float]]:
    """Each snapshot's score in each match that it played: the mean over its seats.

    A match is its lineup and its scores by seat.
    """
    scores = defaultdict(list)
    for lineup, seat_scores in matches:
        held = defaultdict(list)
        for snapshot, score in zip(lineup, seat_scores, strict=True):
            held[snapshot].append(score)
        for snapshot, own in held.items():
            scores[snapshot].append(fmean(own))
    return dict(scores)
