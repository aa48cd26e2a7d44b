"""A final's stages: first every pair alike, and then those that bear on a prize in doubt."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from selfplay_league.core.finals import Finalist, FinalRound, FinalRules, FinalTable, Pair
from selfplay_league.ratings.final_design import (
    GROWTH,
    MATCHES_A_ROUND,
    opening_rounds,
    pairs_of,
    taking_part,
)
from selfplay_league.ratings.final_table import final_table


class FinalStage(NamedTuple):
    table: FinalTable | None
    """Of the rounds before it. None until every pair has met."""
    rounds: Counter[Pair]
    """How many each pair plays in it. With none, the final is over."""


def next_stage(
    rules: FinalRules, finalists: Sequence[Finalist], rounds: Sequence[FinalRound]
) -> FinalStage:
    """`rounds` are all that count so far."""
    played = Counter(round.pair for round in rounds)
    if unmet := [pair for pair in pairs_of(finalists) if not played[pair]]:
        return FinalStage(None, Counter(dict.fromkeys(unmet, opening_rounds(rules, finalists))))
    table = final_table(rules, finalists, rounds)
    if not table.ties:
        return FinalStage(table, Counter())
    left = rules.budget // MATCHES_A_ROUND - len(rounds)
    count = min(left, math.ceil(GROWTH * len(rounds)))
    return FinalStage(table, _allotted(count, _shares(finalists, table), played))


def _shares(finalists: Sequence[Finalist], table: FinalTable) -> dict[Pair, int]:
    """A pair's mean enters the gap between two entrants once for each of them that is in it."""
    tied = {player for tie in table.ties for player in tie.players}
    in_doubt = {each.snapshot for each in table.items if each.player in tied}
    pairs = pairs_of(taking_part(finalists, "entrant"))
    return {pair: share for pair in pairs if (share := len(in_doubt.intersection(pair)))}


def _allotted(count: int, shares: dict[Pair, int], played: Counter[Pair]) -> Counter[Pair]:
    """Each round goes to the pair that has had the fewest for its share."""
    allotted = Counter[Pair]()
    queue = [(played[pair] / share, pair) for pair, share in shares.items()]
    heapq.heapify(queue)
    for _ in range(count):
        _, pair = queue[0]
        allotted[pair] += 1
        heapq.heapreplace(queue, ((played[pair] + allotted[pair]) / shares[pair], pair))
    return allotted
