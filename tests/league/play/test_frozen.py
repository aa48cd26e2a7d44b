import pytest

from selfplay_league.core.errors import PolicyFault
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.frozen import frozen_groups
from tests.support.networks import new_learner


def played(game, roster, grouped):
    fixtures = [Fixture((1 + seed % 3, 1 + seed % 4), seed) for seed in range(48)]
    ready = {key: g for g in frozen_groups(roster) for key in g.members} if grouped else {}
    with open_runner(game, roster, 48, actors=lambda _: ready) as runner:
        ticks = [(len(tick.moves), tick.finished) for tick in runner.play(fixtures)]
    return ticks[0][0], [match for _, finished in ticks for match in finished]


@pytest.mark.parametrize("name", ["leduc_poker", "connect_four", "tic_tac_toe"])
def test_a_group_plays_as_its_members_would_in_one_turn(name):
    game = open_game(f"openspiel:{name}")
    roster = {key: new_learner(game, key, hidden=(8 + key // 4, 8)).network for key in (1, 2, 3, 4)}
    for network in roster.values():
        network.actor.weight.data *= 200
    (alone, expected), (together, found) = (played(game, roster, each) for each in (False, True))
    assert (alone, together) == (3, 1)
    assert found == expected

    roster[2].actor.bias.data[:] = float("inf")
    with pytest.raises(PolicyFault) as fault:
        played(game, roster, grouped=True)
    assert fault.value.policy == 2
