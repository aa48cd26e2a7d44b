"""The figures in a final's rows that do not depend on a place: ratings, margins and counts."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from selfplay_league.core.finals import (
    Finalist,
    FinalRound,
    FinalRules,
    FinalStanding,
)
from selfplay_league.core.leaderboard import Caveat, Measure
from selfplay_league.ratings.arrays import Floats
from selfplay_league.ratings.final_tasks import FinalTasks
from selfplay_league.ratings.likelihood import ELO, win_chance
from selfplay_league.ratings.online import Live
from selfplay_league.ratings.pair_results import PairResults
from selfplay_league.ratings.rounds import snapshot_scores
from selfplay_league.ratings.scales import UNKNOWN_DEVIATION, Z

_MOST_STEPS = 200
_CONVERGED = 1e-11
_MU_PER_LOG_ODDS = math.sqrt(2) * 25 / 6  # openskill's sqrt(2) * beta


class _Estimates(NamedTuple):
    value: Floats  # [contenders]
    error: Floats  # [contenders]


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


def pair_figures(
    rules: FinalRules,
    contenders: Sequence[Finalist],
    rounds: Sequence[FinalRound],
    results: Mapping[Measure, PairResults],
    fewest_rounds: int,
) -> list[dict[str, Any]]:
    """For each contender, the fields of its row that every game has."""
    match_scores = defaultdict[int, list[float]](list)
    forfeits = Counter[int]()
    for round in rounds:
        own_scores = snapshot_scores(round.matches)
        for id in round.pair:
            match_scores[id] += own_scores[id]
        for match in round.matches:
            forfeits.update({match.lineup[seat] for seat in match.forfeited})
    wins = results["wins"]
    strengths = _strengths(wins, fewest_rounds)
    margins = _margins(results["score"])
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


def task_figures(rules: FinalRules, tasks: FinalTasks) -> list[dict[str, Any]]:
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


def unplayed(finalist: Finalist, **place: Any) -> FinalStanding:
    figures = {
        "matches": 0,
        "score": None,
        "mu": Live().mu,
        "sigma": Live().sigma,
        "elo": 0,
        "elo_low": -Z * UNKNOWN_DEVIATION,
        "elo_high": Z * UNKNOWN_DEVIATION,
        "rank_low": None,
        "rank_high": None,
        "p_best": 0,
        "caveat": "unplayed",
    }
    return FinalStanding.model_validate(_identity(finalist) | figures | place)
