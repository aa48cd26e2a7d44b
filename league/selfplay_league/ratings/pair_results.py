"""What each pair in a final has scored against each other, and how well that is known."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from selfplay_league.core.finals import FinalRound, Pair
from selfplay_league.core.leaderboard import Measure
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.ratings.wins import win_share

# A variance that rests on few rounds is drawn towards a broader one, as if by so many rounds.
_PRIOR_ROUNDS = 4
# Of a round that one of the pair wins outright. A lead in score has no such bound.
_OUTRIGHT_LEAD: dict[Measure, float] = {"wins": 0.5}


class PairResults(NamedTuple):
    """Both are `[contenders, entrants]`, and the entrants are the first contenders."""

    lead: Floats
    """The row's mean lead over the column."""
    variance: Floats
    """Of that mean."""

    def covariance(self) -> Floats:
        """`[contenders, contenders]`, of the rows' sums. Two entrants share one pair's error."""
        entrants = self.lead.shape[1]
        covariance = np.diag(self.variance.sum(axis=1))
        covariance[:entrants, :entrants] -= self.variance[:entrants]
        return covariance


def leads(rounds: Iterable[FinalRound]) -> dict[Measure, dict[Pair, list[float]]]:
    """Each round's lead of a pair's first over its second: in score, and in wins less a half."""
    found: dict[Measure, dict[Pair, list[float]]] = {
        "wins": defaultdict(list),
        "score": defaultdict(list),
    }
    for round in rounds:
        scores = snapshot_scores(round.matches)
        first, second = round.pair
        # Those who play apart have one match each, and these two are compared.
        compared = list(zip(scores[first], scores[second], strict=True))
        wins = [win_share(ours, theirs) - 0.5 for ours, theirs in compared]
        margins = [ours - theirs for ours, theirs in compared]
        found["wins"][round.pair].append(fmean(wins))
        found["score"][round.pair].append(fmean(margins))
    return found


def pair_results(
    measure: Measure,
    by_pair: Mapping[Pair, Sequence[float]],
    contenders: Sequence[int],
    entrants: int,
) -> PairResults:
    """Rounds are independent. A pair with few of them borrows the spread of the others':

    variance of a round = (the pair's squared deviations + k * pooled) / (its rounds - 1 + k)

    The pooled variance borrows in the same way from the mean squared lead, which is never less.
    A short run of equal results therefore does not pass for certainty. Where every round was
    level, that mean is taken as if one more round had been won outright.
    """
    means = {pair: fmean(own) for pair, own in by_pair.items()}
    squares = {
        pair: math.fsum((lead - means[pair]) ** 2 for lead in own) for pair, own in by_pair.items()
    }
    every_lead = [lead for own in by_pair.values() for lead in own]
    broadest = fmean([lead**2 for lead in every_lead] or [0])
    if not broadest:
        broadest = _OUTRIGHT_LEAD.get(measure, 0) ** 2 / (len(every_lead) + 1)
    freedom = len(every_lead) - len(by_pair)
    pooled = _shrunk(math.fsum(squares.values()), freedom, broadest)

    row_of = {id: row for row, id in enumerate(contenders)}
    lead = np.zeros((len(contenders), len(contenders)))
    variance = np.zeros_like(lead)
    for pair, own in by_pair.items():
        first = row_of[pair[0]]
        second = row_of[pair[1]]
        lead[first, second] = means[pair]
        lead[second, first] = -means[pair]
        variance[first, second] = _shrunk(squares[pair], len(own) - 1, pooled) / len(own)
        variance[second, first] = variance[first, second]
    return PairResults(lead[:, :entrants], variance[:, :entrants])


def _shrunk(squares: float, freedom: int, prior: float) -> float:
    return (squares + _PRIOR_ROUNDS * prior) / (freedom + _PRIOR_ROUNDS)
