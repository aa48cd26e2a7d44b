"""Finals among made-up entrants, with no server and no game."""

from datetime import UTC, datetime

import numpy as np

from selfplay_league.core.finals import Finalist, FinalMatch, FinalRound, FinalRules
from selfplay_league.matchmaking.final_stages import next_stage


def rules_of(**changes):
    usual = {"measure": "wins", "mode": "pvp", "prizes": 1, "confidence": 0.95, "budget": 2000}
    return FinalRules(deadline=datetime(2027, 1, 1, tzinfo=UTC), **usual | changes)


def field_of(entrants, baselines=0):
    """Each one's snapshot is its place in the list."""
    parts = ["entrant"] * entrants + ["baseline"] * baselines
    return [
        Finalist(snapshot=id, name=f"p{id}@1", player=f"p{id}", role="", digest=None, part=part)
        for id, part in enumerate(parts)
    ]


def duel(number, pair, margins):
    """`margins` are the first's in the two matches of a game whose scores sum to zero."""
    first, second = pair
    matches = [
        FinalMatch(lineup=[first, second], rated=[0, 1], scores=[margins[0], -margins[0]]),
        FinalMatch(lineup=[second, first], rated=[0, 1], scores=[-margins[1], margins[1]]),
    ]
    return FinalRound(number=number, pair=pair, seed=number, matches=matches)


def chances_by_elo(elo):
    elo = np.asarray(elo, float)
    return 1 / (1 + 10 ** ((elo - elo[:, None]) / 400))


def won_or_lost(chances, rng):
    """A game in which the row beats the column with its chance."""
    return lambda pair: np.where(rng.random(2) < chances[pair], 1.0, -1.0).tolist()


def play_final(rules, finalists, play):
    """Its table and its rounds. `play` gives a pair's two margins."""
    rounds = []
    while (stage := next_stage(rules, finalists, rounds)).rounds:
        for pair in stage.rounds.elements():
            rounds.append(duel(len(rounds), pair, play(pair)))
    return stage.table, rounds
