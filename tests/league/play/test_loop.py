from collections import Counter

import numpy as np
import pytest

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.core.turns import Choice, draw
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import MatchRunner
from selfplay_league.play.noise import noise
from selfplay_league.play.referee import Referee
from tests.support.networks import edited, new_checkpoint, new_learner, overflowing


class Column:
    """Drops its piece in one column while it can."""

    memory_size = 0

    def __init__(self, column):
        self.column, self.calls = column, []

    def act(self, turn):
        self.calls.append(len(turn.copies))
        return Choice(
            np.where(turn.legal[:, self.column], self.column, turn.legal.argmax(axis=1))[:, None]
        )


def test_each_policy_is_called_once_a_step_for_all_its_seats(connect_four):
    policies = {1: Column(0), 2: Column(1)}
    fixtures = [Fixture((1, 2), 0)] * 200 + [Fixture((2, 1), 0)] * 100
    ticks = list(
        MatchRunner(connect_four.arena(300), policies, Referee(connect_four)).play(fixtures)
    )
    assert len(ticks) == 7
    assert policies[1].calls == [200, 100, 200, 100, 200, 100, 200]
    assert [(match.scores, match.steps) for match in ticks[-1].finished] == [([1, -1], 7)] * 300


def test_a_match_depends_on_its_seed_and_not_on_its_batch():
    game = open_game("openspiel:backgammon")
    roster = {1: new_learner(game).network, 2: "random"}
    fixtures = [Fixture((1, 2), seed) for seed in range(6)]
    together = [(match.scores, match.steps) for match in evaluate(game, roster, fixtures)]
    alone = [evaluate(game, roster, [fixture])[0] for fixture in fixtures]
    assert together == [(match.scores, match.steps) for match in alone]
    assert len({steps for _, steps in together}) > 3


def test_more_fixtures_than_copies_are_all_played_once(tic_tac_toe):
    fixtures = [Fixture((1, 1), seed) for seed in range(1300)]
    assert [m.fixture for m in evaluate(tic_tac_toe, {1: "random"}, fixtures)] == fixtures


def test_a_random_opening_is_played_by_no_policy(connect_four):
    policy = Column(0)
    ticks = list(
        MatchRunner(connect_four.arena(1), {1: policy}, Referee(connect_four)).play(
            [Fixture((1, 1), 5, opening=4)]
        )
    )
    assert len(policy.calls) == len(ticks) - 4


@pytest.mark.parametrize("lineup", [(1,), (1, 1, 1), (1, 7)])
def test_a_lineup_must_name_a_loaded_policy_for_every_seat(tic_tac_toe, lineup):
    with pytest.raises(BadInput, match="a loaded policy for each of 2 seats"):
        evaluate(tic_tac_toe, {1: "random"}, [Fixture(lineup, 0)])


def test_a_network_gets_the_encoding_that_it_was_trained_on(connect_four):
    absolute = open_game("openspiel:connect_four", {"egocentric_obs_tensor": False})
    roster = {1: new_learner(absolute).network, 2: new_learner(connect_four).network}
    for network in roster.values():
        network.actor.weight.data *= 1000  # so that what it sees decides what it does
    fixtures = [Fixture((1, 2), seed) for seed in range(20)]
    assert evaluate(connect_four, roster, fixtures) == evaluate(absolute, roster, fixtures)


def test_a_network_that_overflows_is_named(tic_tac_toe):
    broken, _ = read_checkpoint(edited(new_checkpoint(tic_tac_toe), overflowing))
    with pytest.raises(PolicyFault, match="NaN or infinite") as fault:
        evaluate(tic_tac_toe, {4: "random", 9: broken}, [Fixture((4, 9), 0)])
    assert fault.value.policy == 9


def test_actions_are_drawn_by_weight_and_never_at_weight_zero():
    rows = 40_000
    chances = noise(np.full(rows, 7, np.uint64), np.arange(rows), np.zeros(rows, np.intp), 2)
    weights = np.tile([0, 0.25, 0, 0.75, 0], (rows, 1))
    counts = Counter(draw(weights, (5,), chances)[:, 0].tolist())
    assert counts.keys() == {1, 3}
    assert counts[1] / rows == pytest.approx(0.25, abs=0.01)
    assert draw(weights[:2], (5,), np.array([[0], [1 - 2**-53]])).tolist() == [[1], [3]]
    assert abs(np.corrcoef(chances.T)[0, 1]) < 0.02
