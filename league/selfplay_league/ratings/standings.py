"""A whole leaderboard from rounds in memory, as a server would show it."""

from collections.abc import Iterable, Mapping

from selfplay_league.core.leaderboard import Disagreement, Leaderboard, Measure, Standing
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.task_results import TaskReport
from selfplay_league.ratings.entries import Entries
from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.refit import Fit, refit
from selfplay_league.ratings.rounds import Scored, snapshot_scores
from selfplay_league.ratings.task_ranks import ranked_by_tasks

MEAN = "mean"  # as an anchor


def anchor_among(names: Mapping[int, str], anchor: str | None) -> int | None:
    """Unset, it is `random`. None stands for the mean, which serves if nobody has the name."""
    named = (id for id, name in names.items() if name == (anchor or RANDOM_BOT))
    return None if anchor == MEAN else next(named, None)


def disagreement(fit: Fit, names: Mapping[int, str], measure: Measure) -> Disagreement | None:
    if not fit.rival_leaders:
        return None
    by_wins = fit.rival_leaders["wins"]
    by_score = fit.rival_leaders["score"]
    return Disagreement(
        by_wins=names[by_wins.snapshot],
        by_score=names[by_score.snapshot],
        message=f"Wins and scores disagree: {names[by_wins.snapshot]} leads by wins (p_best "
        f"{by_wins.p_best:.2f}), and {names[by_score.snapshot]} by the size of the score (p_best "
        f'{by_score.p_best:.2f}). This table goes by rating.measure = "{measure}".',
    )


def standings(
    entries: Entries,
    rounds: Iterable[Iterable[Scored]],
    names: Mapping[int, str],
    anchor: str | None,
    measure: Measure = "wins",
    tasks: Mapping[int, TaskReport] | None = None,
) -> Leaderboard:
    """Of those with `names`, best first. `entries` and `rounds` hold the same matches.

    With those matches' `tasks`, by snapshot, the ranks follow the weighted score.
    """
    fit = refit(entries, names, anchor_among(names, anchor), measure)
    if tasks is not None:
        fit = ranked_by_tasks(fit, entries, tasks)
    live = advanced(dict.fromkeys(fit.ratings, Live()), map(snapshot_scores, rounds))
    items = [
        Standing(
            **vars(rating),
            **live[id]._asdict(),
            name=names[id],
            player=names[id],
            steps=None,
            score=live[id].score_sum / live[id].matches if live[id].matches else None,
        )
        for id, rating in fit.ratings.items()
        if id in names
    ]
    return Leaderboard(
        items=items,
        measure=measure if tasks is None else "tasks",
        disagreement=disagreement(fit, names, measure),
    )
