"""What alphazero learns and keeps, beside exact minimax."""

import numpy as np
import pytest

from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import PlaySettings
from selfplay_league.games.game import open_game
from selfplay_league.games.lookahead import PayoffRange
from selfplay_league.policies.search.leaves import LeafEvaluator
from selfplay_league.training.learner import Learner
from selfplay_league.training.part import PartPlan, train_part
from selfplay_league.training.replay.packing import deal
from selfplay_league.training.replicas.group import Replicas
from selfplay_league.wire.leagues import LeagueRequest
from tests.support import minimax
from tests.support.networks import new_learner

QUICK = {"simulations": 12, "batch": 128, "minibatch": 128, "reuse": 8, "learning_rate": 0.01}


def train(
    game, learner, steps, frozen=None, seed=0, mirror=1, opening=4, replicas=None, **alphazero
):
    settings = LeagueRequest(
        name="test",
        game=game.spec.name,
        preset="alphazero",
        alphazero=QUICK | alphazero,
        opponents={"mirror": mirror},
        training={"random_opening": opening if game.spec.random_opening else 0},
    )
    role = game.spec.role()
    plan = PartPlan(game, role, settings, Budget(steps=steps), seed, {role.name: frozen or {}})
    return train_part(learner, plan, replicas=replicas)


def small_learner(game):
    return new_learner(game, kind="mlp", hidden=(64, 64))


def saved_positions(learner):
    packs = learner.algorithm_state.under("replay_buffer/").values()
    return deal([each.numpy().tobytes() for each in packs], 0, 1)


@pytest.mark.parametrize(
    ("small", "steps"), [(minimax.NOUGHTS, 4000), (minimax.BOXES, 7000), (minimax.PIG, 4000)]
)
def test_the_network_alone_learns_best_moves_and_values_from_the_movers_side(small, steps):
    game = minimax.opened(small)
    arena, copies = minimax.scattered(game, 200, 1, 6)
    positions = arena.lookahead(game.spec.role().encoding).start(copies)
    states = [arena.states[copy] for copy in copies]
    exact = minimax.Minimax()
    values = np.array([exact.values(state)[state.current_player()] for state in states])
    learner = small_learner(game)

    def judged():
        evaluate = LeafEvaluator(learner.network, PayoffRange(-1, 1), in_blocks=False)
        priors, found = evaluate(positions.observation, positions.legal, positions.movers)
        mistakes = 1 - np.mean(list(map(exact.is_best, states, priors.argmax(axis=1))))
        return mistakes, np.corrcoef(found, values)[0, 1]

    untrained_mistakes, _ = judged()
    train(game, learner, steps)
    mistakes, correlation = judged()
    assert mistakes < untrained_mistakes / 2
    assert correlation > 0.4  # they are the values of its own noisy play, and not of perfect play


def test_matches_differ_although_the_network_is_the_same(connect_four):
    learner = small_learner(connect_four)
    train(connect_four, learner, 1500, opening=0, simulations=2, batch=10**6)
    boards = saved_positions(learner)["observation.egocentric"]
    assert len(np.unique(boards, axis=0)) > 0.75 * len(boards)


@pytest.mark.usefixtures("all_copies")
def test_a_match_cut_short_is_taught_as_nobodys_win():
    """Nobody can win connect four in 4 moves, and a fresh network's values are 0 here."""
    game = open_game("openspiel:connect_four", play=PlaySettings(max_steps=4))
    learner = small_learner(game)
    learner.network.critic.weight.data.zero_()
    part = train(game, learner, 600, simulations=2, batch=10**6)
    assert part.progress.matches > 100
    assert set(saved_positions(learner)["value"].tolist()) == {0}


@pytest.mark.usefixtures("all_copies")
def test_an_opponents_positions_teach_values_from_its_side_and_no_policy(tic_tac_toe):
    learner = small_learner(tic_tac_toe)
    part = train(tic_tac_toe, learner, 800, {5: "random"}, mirror=0, simulations=16, batch=10**6)
    saved = saved_positions(learner)
    own = saved["probabilities"].sum(axis=1) > 0
    assert (~own).sum() == part.usage[0].steps > 200
    assert np.nanmean(saved["value"][own]) > 0.3
    assert np.nanmean(saved["value"][~own]) < -0.3


@pytest.mark.usefixtures("all_copies")
def test_the_buffer_and_the_optimisers_go_on_from_a_save(tic_tac_toe):
    learner = small_learner(tic_tac_toe)
    train(tic_tac_toe, learner, 260, simulations=2)
    before = saved_positions(learner)
    steps = learner.algorithm_state.tensors["optimiser/actor.weight/step"].item()

    resumed = Learner.from_bytes(learner.to_bytes())
    train(tic_tac_toe, resumed, 100, seed=1, simulations=2)
    after = saved_positions(resumed)
    assert len(after["value"]) > len(before["value"]) > 100
    for name, column in before.items():
        np.testing.assert_array_equal(after[name][: len(column)], column)
    assert resumed.algorithm_state.tensors["optimiser/actor.weight/step"] > steps

    train(tic_tac_toe, resumed, 1, buffer=50)
    assert len(saved_positions(resumed)["value"]) == 50


def test_a_leader_that_loses_its_replicas_still_saves_their_shares_of_the_buffer(tic_tac_toe):
    learner = small_learner(tic_tac_toe)
    train(tic_tac_toe, learner, 100, opening=0, simulations=2)
    before = saved_positions(learner)["value"]
    alone = Replicas(count=3, broken=True)
    part = train(tic_tac_toe, learner, 60, opening=0, simulations=2, replicas=alone)
    after = saved_positions(learner)["value"]
    assert len(after) == len(before) + part.progress.steps
    assert np.isin(before, after).all()


def test_a_network_with_memory_is_refused(tic_tac_toe):
    with pytest.raises(BadInput, match="takes no network with memory; this has a gru"):
        train(tic_tac_toe, new_learner(tic_tac_toe, memory="gru"), 10)


def test_training_that_diverges_says_so(tic_tac_toe):
    learner = small_learner(tic_tac_toe)
    learner.network.critic.weight.data.fill_(1e25)
    with pytest.raises(BadInput, match=r"lower alphazero\.learning_rate"):
        train(tic_tac_toe, learner, 20)
