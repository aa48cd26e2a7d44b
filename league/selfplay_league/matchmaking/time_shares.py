"""Sharing evaluation time among entrants, so that a slow one plays less and holds nobody up."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median_low
from typing import NamedTuple

# An entry that is quicker than this counts as this, since any match has costs of its own.
_LEAST_SECONDS = 0.05
# How many times the median entrant's time an entrant may take.
_ALLOWANCE = 3


class Pace(NamedTuple):
    snapshot: int
    entrant: int
    seconds: float  # that its code takes in a match


def time_shares(paces: Iterable[Pace]) -> dict[int, float]:
    """By snapshot, the share of the usual number of matches that it may play, up to 1.

    An entrant's load is the sum of its snapshots' seconds, so that many entries count like one
    slow one. Its share is allowance * median load / its load. Half the entrants or more have 1.
    """
    by_entrant = defaultdict[int, list[Pace]](list)
    for pace in paces:
        by_entrant[pace.entrant].append(pace)
    if not by_entrant:
        return {}
    loads = {
        entrant: sum(max(each.seconds, _LEAST_SECONDS) for each in own)
        for entrant, own in by_entrant.items()
    }
    allowed = _ALLOWANCE * median_low(loads.values())
    return {
        each.snapshot: min(1.0, allowed / loads[entrant])
        for entrant, own in by_entrant.items()
        for each in own
    }
