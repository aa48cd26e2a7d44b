"""A leaderboard in the order of the weighted task score."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from selfplay_league.core.task_results import TaskReport, task_scores
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.ranks import DRAWS, rank_odds
from selfplay_league.ratings.refit import Fit, Rating, with_ranks
from selfplay_league.ratings.scales import Z
from selfplay_league.ratings.task_errors import task_errors


def ranked_by_tasks(fit: Fit, entries: Entries, reports: Mapping[int, TaskReport]) -> Fit:
    """All three are of the same rounds. `elo` and `margin` stay as they are."""
    scores = {
        id: task_scores(reports[id]).weighted_score
        for id, rating in fit.ratings.items()
        if id in reports and rating.caveat != "unplayed"
    }
    best_first = [fit.ratings[id] for id in sorted(scores, key=lambda id: -scores[id])]
    ratings = _scored(best_first, scores, entries) if scores else {}

    field = sum(each.rank is not None for each in fit.ratings.values())
    rank = sum(each.rank is not None for each in best_first)
    for id, rating in fit.ratings.items():
        if id not in scores:
            ratings[id] = replace(rating, caveat="unplayed", p_best=0.0)
            if rating.rank is not None:
                rank += 1
                ratings[id] = replace(ratings[id], rank=rank, rank_low=1, rank_high=field)
    return replace(fit, ratings=ratings, rival_leaders=None)


def _scored(
    best_first: list[Rating], scores: Mapping[int, float], entries: Entries
) -> dict[int, Rating]:
    ids = [each.snapshot for each in best_first]
    values = np.array([scores[id] for id in ids])
    errors = task_errors(entries, ids)
    low, high = errors.intervals(values)
    ratings = {
        each.snapshot: replace(
            each,
            weighted_score=values.item(row),
            weighted_score_low=low.item(row),
            weighted_score_high=high.item(row),
        )
        for row, each in enumerate(best_first)
    }
    rivals = np.flatnonzero([each.rank is not None for each in best_first])
    if not len(rivals):
        return ratings
    noise = np.random.default_rng(0).standard_normal((DRAWS, len(rivals)))
    draws = noise @ np.linalg.cholesky(errors.covariance(rivals)).T
    odds = rank_odds(values[rivals], draws * errors.quantiles()[rivals] / Z)
    return ratings | with_ranks([ratings[ids[row]] for row in rivals], odds)
