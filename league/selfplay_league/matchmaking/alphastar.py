"""The samplers of AlphaStar's three kinds of learner.

Only snapshots fill frozen seats, so another learner's newest stands in for its live weights.
"""

from collections.abc import Sequence

from selfplay_league.core.settings import OpponentSettings
from selfplay_league.matchmaking.opponents import (
    LEARNER,
    Candidate,
    Weights,
    by_priority,
    mixed,
    newest,
)


def main(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    """Half against the hardest of all, 35% self-play, and 15% against its own weaknesses."""
    rivals = [each for each in candidates if each.trained_by == "main" and not each.own]
    share = 0.35 / (1 + len(newest(rivals, 1)))
    self_play = [{LEARNER: share}]
    self_play += [_within_reach(each, rivals, 0.3, share) for each in newest(rivals, 1)]

    exploiters = [each for each in candidates if each.trained_by == "main_exploiter"]
    mains = [each for each in candidates if each.own or each.trained_by == "main"]
    if beaten_by := _under(exploiters, 0.3) or _under(_all_but_newest(mains), 0.7):
        weaknesses = by_priority(beaten_by, "hard", 0.15)
    else:
        weaknesses = {LEARNER: 0.15}
    return mixed(by_priority(candidates, "hard", 0.5), weaknesses, *self_play)


def main_exploiter(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    """The main learners as they are now, or their pasts while they are too strong."""
    mains = [each for each in candidates if each.trained_by == "main"]
    mains = mains or [each for each in candidates if not each.own] or list(candidates)
    return mixed(*(_within_reach(each, mains, 0.1, 1) for each in newest(mains, 1)))


def league_exploiter(candidates: Sequence[Candidate], settings: OpponentSettings) -> Weights:
    return by_priority(candidates, "capped")


def _within_reach(
    rival: Candidate, candidates: Sequence[Candidate], least: float, share: float
) -> Weights:
    if (rival.win_rate or 0) > least:
        return {rival.id: share}
    its_past = [each for each in candidates if each.player == rival.player]
    return by_priority(its_past, "even", share)


def _under(candidates: Sequence[Candidate], win_rate: float) -> list[Candidate]:
    return [each for each in candidates if (each.win_rate or 0) < win_rate]


def _all_but_newest(candidates: Sequence[Candidate]) -> list[Candidate]:
    current = set(newest(candidates, 1))
    return [each for each in candidates if each not in current]
