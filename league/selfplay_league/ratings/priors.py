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
    component: Ints
    """`[snapshots]`: the same for those that any chain of matches joins."""
    strong_component: Ints
    """`[snapshots]`: the same for those that chains of wins or ties join in both directions."""
    draws: Floats
    """`[pairs]`: virtual draws. Each strong component has one in all with those it has met."""
    precision: Floats
    """`[snapshots + seats]`: of a normal prior about 0."""
    reference: Floats
    """`[snapshots + seats]`: holds one snapshot of each component at 0, which moves no gap."""

    def centred(self, values: Floats) -> Floats:
        """`[snapshots]`: the snapshots' among these values, each less its component's mean."""
        ratings = values[: len(self.component)]
        means = np.bincount(self.component, ratings) / np.bincount(self.component)
        return np.asarray(ratings - means[self.component])


def choose_priors(comparisons: Comparisons) -> Priors:
    count = comparisons.count
    members = comparisons.members
    snapshots = len(comparisons.sides.snapshots)
    component, strong_component = _components(comparisons)

    first, second = comparisons.representatives()
    above, below = strong_component[first], strong_component[second]
    across = count * (above != below)
    crossings = sums(above, across, snapshots) + sums(below, across, snapshots)
    draws = across / np.maximum(np.minimum(crossings[above], crossings[below]), 1)

    precision = np.zeros(comparisons.sides.design.shape[1])
    precision[snapshots:] = _SEAT**-2
    precision[members.indices[members.data < 1]] = _TEAMMATE**-2

    most_played = np.argsort(-(members.T @ comparisons.by_composition(count, count)), kind="stable")
    references = most_played[np.unique(component[most_played], return_index=True)[1]]
    reference = np.zeros_like(precision)
    reference[references] = sums(component, precision[:snapshots], len(references)) == 0
    return Priors(component, strong_component, draws, precision, reference)


def _components(comparisons: Comparisons) -> tuple[Ints, Ints]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = comparisons.representatives()
    members = comparisons.members.tocoo()
    teammate = comparisons.representative[members.row]
    scored = comparisons.points > 0
    conceded = comparisons.points < comparisons.count
    # Teammates share their results, so they are joined both ways.
    sources = np.concatenate([first[scored], second[conceded], teammate, members.col])
    targets = np.concatenate([second[scored], first[conceded], members.col, teammate])
    size = members.shape[1]
    wins = coo_array((np.ones(len(sources), bool), (sources, targets)), (size, size)).tocsr()
    _, weak = connected_components(wins, connection="weak")
    _, strong = connected_components(wins, connection="strong")
    return numbered(weak.astype(np.int64))[1], numbered(strong.astype(np.int64))[1]
