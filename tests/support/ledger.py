from collections import defaultdict
from itertools import groupby
from statistics import fmean

import pytest

from selfplay_league.ratings.online import Skill, rate_round
from selfplay_league.ratings.rounds import snapshot_scores


def assert_ratings_follow_from_matches(client, league):
    """Rating the stored rounds afresh gives the leaderboard, so each was counted exactly once."""
    skills, scores = defaultdict(Skill), defaultdict(list)
    rated = [match for match in client.matches(league) if match.purpose == "rated"]
    for _, round in groupby(sorted(rated, key=lambda m: m.round), lambda m: m.round):
        own = snapshot_scores(round)
        skills.update(rate_round(skills, {id: fmean(values) for id, values in own.items()}))
        for id, values in own.items():
            scores[id] += values
    roles = client.league(league).spec.roles
    standings = [row for role in roles for row in client.leaderboard(league, role.name, True)]
    assert rated
    assert standings
    for standing in standings:
        assert (standing.mu, standing.sigma) == pytest.approx(skills[standing.snapshot])
        assert standing.matches == len(scores[standing.snapshot])
        if standing.matches:
            assert standing.score == pytest.approx(fmean(scores[standing.snapshot]))
