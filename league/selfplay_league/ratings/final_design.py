"""Which pairs meet in a final, and how large its stages are."""

import math
from collections.abc import Sequence
from itertools import combinations

from selfplay_league.core.finals import Finalist, FinalRules, Pair

MATCHES_A_ROUND = 2
GROWTH = 0.5  # a stage adds this share to the rounds so far

_OPENING_ROUNDS = 32  # for each entrant, before any place can count as sure


def taking_part(finalists: Sequence[Finalist], part: str) -> list[Finalist]:
    """In the order of their snapshots, which is the order of those that tie exactly."""
    found = [each for each in finalists if each.part == part and not each.out]
    return sorted(found, key=lambda each: each.snapshot)


def pairs_of(finalists: Sequence[Finalist]) -> list[Pair]:
    """Every two entrants, and each entrant with each baseline."""
    entrants = [each.snapshot for each in taking_part(finalists, "entrant")]
    baselines = [each.snapshot for each in taking_part(finalists, "baseline")]
    with_baselines = [(entrant, baseline) for baseline in baselines for entrant in entrants]
    return [*combinations(entrants, 2), *with_baselines]


def opening_rounds(rules: FinalRules, finalists: Sequence[Finalist]) -> int:
    """Each pair's in the first stage. It is at least one, whatever the budget."""
    rivals = max(1, len(taking_part(finalists, "entrant")) - 1)
    affordable = rules.budget // MATCHES_A_ROUND // max(1, len(pairs_of(finalists)))
    return max(1, min(math.ceil(_OPENING_ROUNDS / rivals), affordable))


def most_stages(rules: FinalRules, finalists: Sequence[Finalist]) -> int:
    """How many the budget allows."""
    opening = MATCHES_A_ROUND * opening_rounds(rules, finalists) * max(1, len(pairs_of(finalists)))
    return 1 + math.ceil(math.log(max(1, rules.budget / opening), 1 + GROWTH))
