"""A final's table, in which every pair of entrants has the same weight.

An entrant is placed by the sum, over its rivals, of its mean lead against each. More rounds make a
pair's mean surer and give it no more weight, so a schedule can change only how sure the order is.
By `tasks`, it is placed by its weighted score, in which its rivals have equal weight too.
Baselines are measured against the entrants, and move none of them.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay_league.core.finals import (
    Finalist,
    FinalRound,
    FinalRules,
    FinalStanding,
    FinalTable,
    Tie,
)
from selfplay_league.ratings.arrays import Bools, Floats
from selfplay_league.ratings.final_design import most_stages, taking_part
from selfplay_league.ratings.final_figures import pair_figures, task_figures, unplayed
from selfplay_league.ratings.final_tasks import FinalTasks, final_tasks
from selfplay_league.ratings.pair_results import PairResults, leads, pair_results
from selfplay_league.ratings.ranks import DRAWS, rank_odds

_DIGITS = 10  # sums that agree this far, beside the largest, are equal


class _Totals(NamedTuple):
    """What places go by."""

    value: Floats  # [contenders]
    rounded: Floats  # [contenders], so that equals tie
    covariance: Floats  # [entrants, entrants]
    freedom: float


def final_table(
    rules: FinalRules, finalists: Sequence[Finalist], rounds: Sequence[FinalRound]
) -> FinalTable:
    """`rounds` are those that count, and every pair has one. Their order changes nothing."""
    entrants = taking_part(finalists, "entrant")
    contenders = entrants + taking_part(finalists, "baseline")
    withdrawn = [each for each in finalists if (each.part, each.out) == ("entrant", "withdrawn")]
    last = [
        unplayed(each, rank=rank, withdrawn=True)
        for rank, each in enumerate(withdrawn, len(entrants) + 1)
    ]
    if not rounds:
        alone = [
            unplayed(each, rank=1, rank_low=1, rank_high=1, p_best=1, prize=True)
            for each in entrants
        ]
        return FinalTable(items=alone + last)

    ids = [each.snapshot for each in contenders]
    results = {
        measure: pair_results(measure, by_pair, ids, len(entrants))
        for measure, by_pair in leads(rounds).items()
    }
    played = Counter(id for round in rounds for id in round.pair)
    fewest_rounds = min(played[each.snapshot] for each in entrants)
    tasks = final_tasks(rounds, ids, len(entrants))
    if rules.measure == "tasks":
        assert tasks is not None
        deciding = _weighted_scores(tasks, len(entrants))
    else:
        deciding = _summed_leads(results[rules.measure], fewest_rounds)
    totals = deciding.rounded
    order = np.argsort(-totals[: len(entrants)], kind="stable").tolist()
    ahead = _surely_ahead(deciding, _critical_value(rules, finalists, deciding.freedom))
    p_best = _chances_of_first(deciding)

    figures = pair_figures(rules, contenders, rounds, results, fewest_rounds)
    if tasks:
        for own, by_task in zip(figures, task_figures(rules, tasks), strict=True):
            own.update(by_task)
    items = [
        FinalStanding(
            **figures[row],
            rank=rank,
            rank_low=1 + int(ahead[:, row].sum()),
            rank_high=len(entrants) - int(ahead[row].sum()),
            p_best=p_best.item(row),
            prize=rank <= rules.prizes,
        )
        for rank, row in enumerate(order, 1)
    ]
    baselines = [
        FinalStanding(
            **figures[row],
            rank=1 + int((totals[: len(entrants)] >= totals[row]).sum()),
            rank_low=None,
            rank_high=None,
            p_best=0,
        )
        for row in sorted(range(len(entrants), len(contenders)), key=lambda row: -totals[row])
    ]
    ties = _ties(entrants, order, ahead, rules.prizes)
    return FinalTable(items=items + last, baselines=baselines, ties=ties)


def _ties(entrants: Sequence[Finalist], order: list[int], ahead: Bools, prizes: int) -> list[Tie]:
    """The prize places whose holder is neither surely ahead of some rival nor surely behind it."""
    told_apart = ahead | ahead.T
    ties = []
    for place, row in enumerate(order[:prizes], 1):
        if level := [each for each in order if each != row and not told_apart[row, each]]:
            ties.append(Tie(place=place, players=[entrants[each].player for each in (row, *level)]))
    return ties


def _summed_leads(results: PairResults, fewest_rounds: int) -> _Totals:
    entrants = results.lead.shape[1]
    totals = results.lead.sum(axis=1)
    largest = float(abs(results.lead).max()) or 1.0
    return _Totals(
        value=totals,
        rounded=(totals / largest).round(_DIGITS),
        covariance=results.covariance()[:entrants, :entrants],
        freedom=fewest_rounds,
    )


def _weighted_scores(tasks: FinalTasks, entrants: int) -> _Totals:
    return _Totals(
        value=tasks.weighted,
        rounded=tasks.weighted.round(_DIGITS),
        covariance=tasks.errors.covariance(np.arange(entrants)),
        freedom=float(tasks.errors.freedom[:entrants].min()),
    )


def _critical_value(rules: FinalRules, finalists: Sequence[Finalist], freedom: float) -> float:
    """The final may stop after any stage, so each gets an equal share of the risk (Bonferroni)."""
    from scipy.special import stdtrit

    risk = (1 - rules.confidence) / most_stages(rules, finalists)
    return float(stdtrit(freedom, 1 - risk / 2))


def _surely_ahead(totals: _Totals, critical_value: float) -> Bools:
    """`[entrants, entrants]`: whether the row's total passes the column's by more than chance."""
    covariance = totals.covariance
    values = totals.value[: len(covariance)]
    own = covariance.diagonal()
    gap_error = np.sqrt(own[:, None] + own - 2 * covariance)
    return np.asarray(values[:, None] - values > critical_value * gap_error)


def _chances_of_first(totals: _Totals) -> Floats:
    """`[entrants]`."""
    covariance = totals.covariance
    entrants = len(covariance)
    if not covariance.any():  # one entrant, or nothing but equal scores
        return np.full(entrants, 1 / entrants)
    # Leads sum to 0. An error that all share makes the matrix definite, and moves no rank.
    factor = np.linalg.cholesky(covariance + covariance.diagonal().mean())
    errors = np.random.default_rng(0).standard_normal((DRAWS, entrants)) @ factor.T
    return rank_odds(totals.value[:entrants], errors).p_best
