from collections import defaultdict
from itertools import groupby
from statistics import fmean

import pytest

from selfplay_league.ratings.online import Live, advanced
from selfplay_league.ratings.rounds import snapshot_scores


def assert_ratings_follow_from_matches(client, league):
    """Rating the stored rounds afresh gives the leaderboard, so each was counted exactly once."""
    live, scores = {}, defaultdict(list)
    rated = [match for match in client.matches(league) if match.purpose == "rated"]
    for _, round in groupby(sorted(rated, key=lambda m: m.round), lambda m: m.round):
        own = snapshot_scores(round)
        live = advanced(dict.fromkeys(own, Live()) | live, [own])
        for id, values in own.items():
            scores[id] += values
    roles = client.league(league).spec.roles
    standings = [row for role in roles for row in client.leaderboard(league, role.name, True)]
    assert rated
    assert standings
    for standing in standings:
        assert (standing.mu, standing.sigma) == pytest.approx(
            live.get(standing.snapshot, Live())[:2]
        )
        assert standing.matches == len(scores[standing.snapshot])
        if standing.matches:
            assert standing.score == pytest.approx(fmean(scores[standing.snapshot]))
