"""Snapshots that search or play greedily, as the league seats them."""

import numpy as np
import pytest
import torch

from selfplay_league.checkpoints.checkpoint import read_checkpoint, write_checkpoint
from selfplay_league.core.errors import BadInput, PolicyFault
from selfplay_league.games.game import open_game
from selfplay_league.games.lookahead import PayoffRange
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.seating import open_runner
from selfplay_league.policies.frozen import frozen_groups
from selfplay_league.policies.search.leaves import LeafEvaluator, ValueUnits
from tests.league.games.test_openspiel_plugin import stones
from tests.support.networks import new_learner


def playing(game, plays, **network):
    """Through its bytes, as every snapshot comes."""
    network = new_learner(game, **network).network
    network.plays = plays
    return read_checkpoint(write_checkpoint(network, game.spec.name))[0]


def moves_by_seed(game, roster, seeds, copies):
    fixtures = [Fixture((1, 2), seed) for seed in seeds]
    moves = {}
    with open_runner(game, roster, copies) as runner:
        for start in range(0, len(fixtures), copies):
            batch = fixtures[start : start + copies]
            list(runner.play(batch))
            for fixture, state in zip(batch, runner.arena.states, strict=False):
                moves[fixture.seed] = tuple(state.history())
    return moves


@pytest.mark.parametrize(
    ("name", "options"), [("connect_four", {}), ("pig", {"winscore": 12, "horizon": 30})]
)
def test_the_same_bytes_and_seed_give_the_same_moves_however_matches_are_batched(name, options):
    game = open_game(f"openspiel:{name}", options)
    roster = {1: playing(game, "search-12"), 2: playing(game, "search-5")}
    together = moves_by_seed(game, roster, range(12), 12)
    assert len(set(together.values())) > 8
    assert moves_by_seed(game, roster, range(11, -1, -1), 5) == together
    assert moves_by_seed(game, roster, [3], 1)[3] == together[3]


def test_a_leaf_is_judged_to_the_last_bit_alike_in_any_batch(connect_four):
    evaluator = LeafEvaluator(playing(connect_four, "greedy"), PayoffRange(-1, 1), in_blocks=True)
    boards = np.random.default_rng(0).random((70, 3, 6, 7), np.float32)

    def judged(rows):
        count = len(boards[rows])
        legal = np.ones((count, 7), np.bool_)
        found = evaluator({"egocentric": boards[rows]}, legal, np.zeros(count, np.intp))
        return np.column_stack(found).tolist()

    for rows in (slice(0, 1), slice(3, 10), slice(17, 50), slice(69, 70)):
        assert judged(rows) == judged(slice(None))[rows]


def test_an_untrained_network_under_a_search_beats_itself_sampling(tic_tac_toe):
    roster = {1: playing(tic_tac_toe, "search-100"), 2: playing(tic_tac_toe, "sampling")}
    played = evaluate(tic_tac_toe, roster, [Fixture((2, 1), seed) for seed in range(40)])
    assert np.mean([match.scores[1] for match in played]) > 0.5


def test_a_greedy_snapshot_takes_its_likeliest_legal_action(tic_tac_toe):
    network = playing(tic_tac_toe, "greedy")
    with torch.no_grad():
        network.actor.weight.zero_()
        network.actor.bias.copy_(-0.01 * torch.arange(9))
    moves = moves_by_seed(tic_tac_toe, {1: network, 2: network}, range(4), 4)
    assert set(moves.values()) == {tuple(range(7))}


def test_a_greedy_snapshot_takes_the_mean_of_a_range():
    game = open_game("gymnasium:Pendulum-v1", {"max_episode_steps": 20})
    greedy = playing(game, "greedy")
    narrow = playing(game, "sampling")
    with torch.no_grad():
        narrow.log_std.fill_(-30)

    def score(network):
        return evaluate(game, {1: network}, [Fixture((1,), 0)])[0].scores[0]

    assert score(greedy) == pytest.approx(score(narrow))
    assert score(greedy) != pytest.approx(score(playing(game, "sampling")))


def test_only_networks_that_sample_share_a_frozen_group(tic_tac_toe):
    ways = ["sampling", "greedy", "search-4", "sampling"]
    roster = {key: playing(tic_tac_toe, plays) for key, plays in enumerate(ways, 1)}
    assert [list(group.members) for group in frozen_groups(roster)] == [[1, 4]]


def test_a_game_written_in_python_is_searched():
    game = stones()
    roster = {1: playing(game, "search-200"), 2: "random"}
    played = evaluate(game, roster, [Fixture((1, 2), seed) for seed in range(10)])
    assert np.mean([match.scores[0] for match in played]) > 0.5


def test_a_search_blames_a_network_that_overflows(tic_tac_toe):
    network = playing(tic_tac_toe, "search-4")
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.fill_(1e30)
    with pytest.raises(PolicyFault, match="NaN or infinite"):
        evaluate(tic_tac_toe, {1: network, 2: "random"}, [Fixture((1, 2), 0)])


def test_a_search_never_sees_hidden_cards():
    game = open_game("openspiel:kuhn_poker")
    with pytest.raises(BadInput, match="hides information"):
        evaluate(game, {1: playing(game, "search-4"), 2: "random"}, [Fixture((1, 2), 0)])


@pytest.mark.parametrize("payoffs", [PayoffRange(-3, 3), PayoffRange(0, np.inf)])
def test_values_and_rewards_convert_both_ways(payoffs):
    units = ValueUnits(payoffs)
    rewards = np.array([-3, 0, 0.5, 3])
    assert np.abs(units.from_rewards(rewards)).max() < 1.5
    assert units.to_rewards(units.from_rewards(rewards)) == pytest.approx(rewards)
