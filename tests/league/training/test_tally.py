import random
from collections import Counter
from functools import reduce
from statistics import fmean

import pytest

from selfplay_league.core.progress import RecentResults
from selfplay_league.core.settings import OpponentSettings
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import FixtureQueue, training_fixtures
from selfplay_league.matchmaking.opponents import LEARNER
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.referee import Referee
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.ratings.wins import win_share
from selfplay_league.training.tally import Tally

RIVALS = (7, 900_000)


def held(match, key, by_seat):
    return [by_seat[seat] for seat, each in enumerate(match.fixture.lineup) if each == key]


@pytest.mark.parametrize(
    ("name", "options"), [("connect_four", {}), ("leduc_poker", {"players": 4})]
)
def test_the_tally_is_that_of_counting_each_match_in_the_order_that_they_began(name, options):
    game = open_game(f"openspiel:{name}", options)
    role = game.spec.role()
    frozen = {role.name: RIVALS}
    endless = training_fixtures(game.spec, role, frozen, OpponentSettings(), 0, random.Random(0))
    policies = {key: RandomBot() for key in (LEARNER, *RIVALS)}
    runner = MatchRunner(game.arena(64), policies, Referee(game))
    tally = Tally(role, (), 64)
    finished = []
    decisions = Counter()
    for tick in runner.play_from(FixtureQueue(endless, limit=1100).take):
        tally.add(tick)
        finished += tick.finished
        for move in tick.moves:
            decisions[move.policy] += len(move.turn.copies)

    matches = sorted(finished, key=lambda match: match.number)
    assert matches != finished
    assert tally.matches == len(matches) == 1100
    assert tally.steps == sum(match.steps for match in matches)
    contested = [match for match in matches if set(match.fixture.lineup) != {LEARNER}]
    returns = [fmean(held(match, LEARNER, match.returns)) for match in contested]
    assert list(tally.returns) == pytest.approx(returns[-100:])
    all_results = []
    for usage in tally.usage(RIVALS):
        key = usage.snapshot
        results = [
            win_share(fmean(held(match, LEARNER, match.scores)), fmean(theirs))
            for match in matches
            if (theirs := held(match, key, match.scores))
        ]
        all_results += results
        assert usage.results == reduce(RecentResults.plus, results[-1000:], RecentResults())
        assert usage.seats == sum(match.fixture.lineup.count(key) for match in matches)
        assert usage.steps == decisions[key]
    [measurement] = tally.measurements(steps_per_second=1)
    assert measurement.values == pytest.approx(
        {
            "steps_per_second": 1,
            "match_steps": tally.steps / 1100,
            "return": fmean(returns),
            "win_rate": fmean(all_results),
        }
    )
