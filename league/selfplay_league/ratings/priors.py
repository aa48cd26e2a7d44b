"""The least that must be assumed for every rating to be finite.

Where wins lead both ways between two snapshots, the results fix their gap and nothing is assumed.
A pull towards the mean would add up along a lineage and shrink its whole span.
"""

from dataclasses import dataclass

import numpy as np

from selfplay_league.ratings.arrays import Floats, Ints, numbered, sums
from selfplay_league.ratings.comparisons import Comparisons

# Deviations in log-odds, of which one is 174 Elo.
_SEAT = 2.0
_TEAMMATE = 4.0  # results alone cannot part two snapshots that always play together


@dataclass(frozen=True, eq=False)
class Priors:
    group: Ints
    """`[snapshots]`: the same for those that any chain of matches joins."""
    tier: Ints
    """`[snapshots]`: the same for those that chains of wins or ties join in both directions."""
    draws: Floats
    """`[pairs]`: virtual draws. Each tier has one in all with the tiers that it has met."""
    precision: Floats
    """`[snapshots + seats]`: of a normal prior about 0."""
    pins: Floats
    """`[snapshots + seats]`: holds one snapshot of each group at 0, which moves no gap."""


def choose_priors(comparisons: Comparisons) -> Priors:
    first, second, count = comparisons.first, comparisons.second, comparisons.count
    members, snapshots = comparisons.members, len(comparisons.sides.snapshots)
    group, tier = _components(comparisons)

    of_kind = tier[comparisons.lead]
    above, below = of_kind[first], of_kind[second]
    across = count * (above != below)
    crossings = sums(above, across, snapshots) + sums(below, across, snapshots)
    draws = across / np.maximum(np.minimum(crossings[above], crossings[below]), 1)

    precision = np.zeros(comparisons.sides.shares.shape[1])
    precision[snapshots:] = _SEAT**-2
    precision[members.indices[members.data < 1]] = _TEAMMATE**-2

    most_played = np.argsort(-(members.T @ comparisons.by_kind(count, count)), kind="stable")
    pinned = most_played[np.unique(group[most_played], return_index=True)[1]]
    pins = np.zeros_like(precision)
    pins[pinned] = sums(group, precision[:snapshots], len(pinned)) == 0
    return Priors(group, tier, draws, precision, pins)


def _components(comparisons: Comparisons) -> tuple[Ints, Ints]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    lead, members = comparisons.lead, comparisons.members.tocoo()
    a, b = lead[comparisons.first], lead[comparisons.second]
    scored, conceded = comparisons.points > 0, comparisons.points < comparisons.count
    # Teammates share their results, so they are joined both ways.
    sources = np.concatenate([a[scored], b[conceded], lead[members.row], members.col])
    targets = np.concatenate([b[scored], a[conceded], members.col, lead[members.row]])
    size = members.shape[1]
    wins = coo_array((np.ones(len(sources), bool), (sources, targets)), (size, size)).tocsr()
    group, tier = (connected_components(wins, connection=how)[1] for how in ("weak", "strong"))
    return numbered(group.astype(np.int64))[1], numbered(tier.astype(np.int64))[1]
