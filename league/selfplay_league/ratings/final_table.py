"""A final's table, in which every pair of entrants has the same weight.

An entrant is placed by the sum, over its rivals, of its mean lead against each. More rounds make a
pair's mean surer and give it no more weight, so a schedule can change only how sure the order is.
By `tasks`, it is placed by its weighted score, in which its rivals have equal weight too.
Baselines are measured against the entrants, and move none of them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.core.finals import (
    Finalist,
    FinalRound,
    FinalRules,
    FinalStanding,
    FinalTable,
    Tie,
)
from selfplay_league.core.leaderboard import Caveat
from selfplay_league.ratings.arrays import Bools, Floats
from selfplay_league.ratings.final_design import most_stages, taking_part
from selfplay_league.ratings.final_tasks import FinalTasks, final_tasks
from selfplay_league.ratings.likelihood import ELO, win_chance
from selfplay_league.ratings.online import Live
from selfplay_league.ratings.pair_results import PairResults, leads, pair_results
from selfplay_league.ratings.ranks import DRAWS, rank_odds
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.ratings.scales import UNKNOWN, Z

_MOST_STEPS = 200
_CONVERGED = 1e-11
_MU_PER_LOG_ODDS = math.sqrt(2) * 25 / 6  # openskill's sqrt(2) * beta
_DIGITS = 10  # sums that agree this far, beside the largest, are equal


class _Estimates(NamedTuple):
    value: Floats  # [contenders]
    error: Floats  # [contenders]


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
        _unplayed(each, rank=rank, withdrawn=True)
        for rank, each in enumerate(withdrawn, len(entrants) + 1)
    ]
    if not rounds:
        alone = [
            _unplayed(each, rank=1, rank_low=1, rank_high=1, p_best=1, prize=True)
            for each in entrants
        ]
        return FinalTable(items=alone + last)

    ids = [each.snapshot for each in contenders]
    results = {
        measure: pair_results(by_pair, ids, len(entrants))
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

    figures = _figures(rules, contenders, rounds, results["wins"], results["score"], fewest_rounds)
    if tasks:
        figures = [own | more for own, more in zip(figures, _by_task(rules, tasks), strict=True)]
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
    ties = []
    for place, row in enumerate(order[: rules.prizes], 1):
        level = [
            each for each in order if not (each == row or ahead[row, each] or ahead[each, row])
        ]
        if level:
            ties.append(Tie(place=place, players=[entrants[each].player for each in (row, *level)]))
    return FinalTable(items=items + last, baselines=baselines, ties=ties)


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
    if not covariance.any():  # one entrant, or nothing but draws
        return np.full(entrants, 1 / entrants)
    # Leads sum to 0. An error that all share makes the matrix definite, and moves no rank.
    factor = np.linalg.cholesky(covariance + covariance.diagonal().mean())
    errors = np.random.default_rng(0).standard_normal((DRAWS, entrants)) @ factor.T
    return rank_odds(totals.value[:entrants], errors).p_best


def _strengths(wins: PairResults, fewest_rounds: int) -> _Estimates:
    """Bradley-Terry log-odds about the entrants' mean, with every pair weighted alike.

    For each contender i, the sum over entrants j of chance(s_i - s_j) - 1/2 equals the sum of its
    leads. All leads are shrunk alike, by about one drawn round, which keeps the unbeaten finite and
    the order that of the sums. With J the Jacobian, the covariance is J^-1 cov(sums) J^-T.
    """
    contenders, entrants = wins.lead.shape
    shrinkage = fewest_rounds / (fewest_rounds + 1)
    observed = shrinkage * wins.lead.sum(axis=1)
    strengths = np.zeros(contenders)
    for _ in range(_MOST_STEPS):
        chance = win_chance(strengths[:, None] - strengths[:entrants])
        slope = chance * (1 - chance)
        jacobian = np.diag(slope.sum(axis=1))
        jacobian[:, :entrants] += 1 / entrants - slope  # the first term holds the mean at 0
        residual = observed - (chance - 0.5).sum(axis=1) - strengths[:entrants].mean()
        step = np.linalg.solve(jacobian, residual)
        strengths += step / max(1, abs(step).max())
        if abs(step).max() < _CONVERGED:
            break
    inverse = np.linalg.inv(jacobian)
    variance = (inverse @ wins.covariance() @ inverse.T).diagonal()
    return _Estimates(strengths, np.sqrt(np.maximum(variance, 0)))


def _margins(scores: PairResults) -> _Estimates:
    """The least-squares fit to the pairs' mean margins, about the entrants' mean."""
    entrants = scores.lead.shape[1]
    error = np.sqrt(scores.variance.sum(axis=1))
    return _Estimates(scores.lead.sum(axis=1) / entrants, error / entrants)


def _figures(
    rules: FinalRules,
    contenders: Sequence[Finalist],
    rounds: Sequence[FinalRound],
    wins: PairResults,
    scores: PairResults,
    fewest_rounds: int,
) -> list[dict[str, Any]]:
    """For each contender, the fields of its row that do not depend on its place."""
    match_scores = defaultdict[int, list[float]](list)
    forfeits = Counter[int]()
    for round in rounds:
        own_scores = snapshot_scores(round.matches)
        for id in round.pair:
            match_scores[id] += own_scores[id]
        for match in round.matches:
            forfeits.update({match.lineup[seat] for seat in match.forfeited})
    strengths = _strengths(wins, fewest_rounds)
    margins = _margins(scores)
    entrants = wins.lead.shape[1]
    rows = []
    for row, each in enumerate(contenders):
        rivals = entrants - 1 if row < entrants else entrants
        win_rate = 0.5 + wins.lead[row].sum().item() / rivals if rivals else None
        strength = strengths.value.item(row)
        error = strengths.error.item(row)
        figures = _identity(each) | {
            "matches": len(match_scores[each.snapshot]),
            "forfeits": forfeits[each.snapshot],
            "score": fmean(match_scores[each.snapshot]),
            "win_rate": win_rate,
            "mu": Live().mu + _MU_PER_LOG_ODDS * strength,
            "sigma": _MU_PER_LOG_ODDS * error,
            "elo": ELO * strength,
            "elo_low": ELO * (strength - Z * error),
            "elo_high": ELO * (strength + Z * error),
            "caveat": _caveat(win_rate),
        }
        if rules.measure != "wins":
            margin = margins.value.item(row)
            figures["margin"] = margin
            figures["margin_low"] = margin - Z * margins.error.item(row)
            figures["margin_high"] = margin + Z * margins.error.item(row)
        rows.append(figures)
    return rows


def _by_task(rules: FinalRules, tasks: FinalTasks) -> list[dict[str, Any]]:
    """For each contender, the fields of its row that only a game with tasks has."""
    low, high = tasks.errors.intervals(tasks.weighted)
    rows = []
    for row, scores in enumerate(tasks.scores):
        figures: dict[str, Any] = {"task_scores": scores}
        if rules.measure == "tasks":
            figures["weighted_score"] = scores.weighted_score
            figures["weighted_score_low"] = low.item(row)
            figures["weighted_score_high"] = high.item(row)
        rows.append(figures)
    return rows


def _caveat(win_rate: float | None) -> Caveat | None:
    if win_rate == 1:
        return "unbeaten"
    return "winless" if win_rate == 0 else None


def _identity(finalist: Finalist) -> dict[str, Any]:
    return finalist.model_dump(include={"name", "player", "snapshot", "steps", "plays"})


def _unplayed(finalist: Finalist, **place: Any) -> FinalStanding:
    figures = {
        "matches": 0,
        "score": None,
        "mu": Live().mu,
        "sigma": Live().sigma,
        "elo": 0,
        "elo_low": -Z * UNKNOWN,
        "elo_high": Z * UNKNOWN,
        "rank_low": None,
        "rank_high": None,
        "p_best": 0,
        "caveat": "unplayed",
    }
    return FinalStanding.model_validate(_identity(finalist) | figures | place)
