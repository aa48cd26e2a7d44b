"""Policy-space response oracles (Lanctot and others, 2017): a population, and its equilibrium."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from selfplay_league.core.spec import RoleSpec
from selfplay_league.matchmaking.lineups import Lineup
from selfplay_league.matchmaking.opponents import Weights
from selfplay_league.ratings.nash import nash_mixture

Pair = tuple[int, int]  # of snapshots, the newer first
# Half of how far the first of a pair outscores the second: in a zero-sum game, its mean score.
Margins = Mapping[Pair, float]

_LEAST_WEIGHT = 1e-4  # of a snapshot that counts as in the mixture


def margin_in(role: RoleSpec, lineup: Lineup, scores: Sequence[float]) -> tuple[Pair, float]:
    """The two snapshots that shared the role's seats in a match, and their margin in it."""
    first, second = sorted({lineup[seat] for seat in role.seats}, reverse=True)
    signed = [scores[seat] if lineup[seat] == first else -scores[seat] for seat in role.seats]
    return (first, second), sum(signed) / len(signed)


def unmeasured(members: Sequence[int], margins: Margins) -> list[Pair]:
    """Of snapshots that are listed oldest first."""
    pairs = [(newer, older) for older, newer in combinations(members, 2)]
    return [pair for pair in pairs if pair not in margins]


def equilibrium(ids: Sequence[int], margins: Margins) -> Weights:
    """The Nash mixture. A pair that has not been measured counts as even."""
    place = {id: number for number, id in enumerate(ids)}
    table = np.zeros((len(ids), len(ids)))
    for (first, second), margin in margins.items():
        if first in place and second in place:
            table[place[first], place[second]] = margin
    weights = zip(ids, nash_mixture(table - table.T).tolist(), strict=True)
    return {id: weight for id, weight in weights if weight > _LEAST_WEIGHT}


def population(ids: Sequence[int], last: Sequence[int], margins: Margins, most: int) -> list[int]:
    """The `last` one and all who have come since. When full, the oldest outside the mixture go.

    If none of those is among `ids`, it starts again from the newest that are.
    """
    newest = max(last, default=0)
    members = [id for id in ids if id in last or id > newest]
    if not members:
        return list(ids[-most:])
    members = members[-2 * most :]  # which bounds the table that is solved
    if len(members) <= most:
        return members
    nash = equilibrium(members, margins)
    # The newest always stays, since it has had no chance to enter the mixture.
    first_to_go = sorted(members, key=lambda id: (id == members[-1], nash.get(id, 0), id))
    return sorted(first_to_go[-most:])
