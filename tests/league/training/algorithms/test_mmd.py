import math

import pytest
import torch

from selfplay_league.core.presets import overlaid
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.games.game import open_game
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.exploitability import exploitability
from selfplay_league.training.learner import Learner
from tests.league.training.test_part import train
from tests.support.networks import new_learner

pytestmark = pytest.mark.usefixtures("all_copies")

QUICK = {
    "preset": "mmd",
    "ppo": {"batch": 128, "minibatch": 64},
    "training": {"copies": 16},
}


@pytest.fixture(scope="module")
def kuhn():
    return open_game("openspiel:kuhn_poker")


def quick(**tables):
    return overlaid(QUICK, tables)


def test_it_settles_where_ppo_with_the_same_settings_circles():
    game = open_game("openspiel:matrix_rps")

    def last_weights(magnet_weight):
        learner = new_learner(game, hidden=(8,))
        learner.network.actor.bias.data[0] = 1.5
        settings = quick(
            mmd={"magnet_weight": magnet_weight, "magnet_steps": 7500, "barrier_weight": 0},
            ppo={"entropy_weight": 0, "learning_rate": 0.03, "batch": 256, "minibatch": 256},
            training={"copies": 128},
        )
        train(game, learner, Budget(steps=50_000), settings=settings)
        return exploitability(game, learner.network)

    assert last_weights(magnet_weight=1) < 0.15
    assert last_weights(magnet_weight=0) > 0.5


def test_the_barrier_keeps_a_dominated_action_in_play():
    game = open_game("openspiel:matrix_pd")  # where defecting always pays more

    def last_entropy(barrier_weight):
        learner = new_learner(game, hidden=(8,))
        settings = quick(
            mmd={"barrier_weight": barrier_weight, "magnet_weight": 0, "final_entropy_share": 1},
            ppo={"entropy_weight": 0, "learning_rate": 0.1},
        )
        part = train(game, learner, Budget(steps=3000), settings=settings)
        return part.measurements[-1].values["entropy"]

    assert last_entropy(barrier_weight=0) < 0.02
    assert last_entropy(barrier_weight=0.1) > 0.1


def test_the_magnet_is_dealt_the_same_decisions_as_the_learner(kuhn):
    learner = new_learner(kuhn, memory="gru")
    learner.network.actor.weight.data *= 300  # so that each state has a policy of its own
    settings = quick(ppo={"learning_rate": 1e-9, "epochs": 2})
    part = train(kuhn, learner, Budget(steps=1000), settings=settings)
    assert max(abs(each.values["magnet_kl"]) for each in part.measurements) < 1e-6


def test_the_magnet_and_the_average_trail_the_learner_as_their_settings_say(kuhn):
    """The learner stands still, one unit from where its followers were left."""
    settings = quick(ppo={"learning_rate": 1e-12}, mmd={"magnet_steps": 5000, "average_share": 0.5})
    learner = new_learner(kuhn)
    before = train(kuhn, learner, Budget(steps=1000), settings=settings).progress.steps
    learner.network.critic.bias.data += 1
    part = train(kuhn, learner, Budget(steps=3000), settings=settings)
    new = part.progress.steps
    magnet = learner.algorithm_state.tensors["magnet/critic.bias"]
    assert magnet.item() == pytest.approx(1 - math.exp(-new / 5000), abs=0.01)
    average = part.snapshot.critic.bias
    assert average.item() == pytest.approx(1 - (before / (before + new)) ** 2, abs=0.01)


def test_with_no_averaging_a_snapshot_is_the_learner(kuhn):
    learner = new_learner(kuhn, normalise=True)
    settings = quick(mmd={"average_share": 0})
    snapshot = train(kuhn, learner, Budget(steps=1000), settings=settings).snapshot
    torch.testing.assert_close(snapshot.state_dict(), learner.network.state_dict())


@pytest.mark.parametrize(("done", "weight"), [(0, 0.4), (500_000, 0.2), (999_000, 0.1)])
def test_the_bonus_for_entropy_falls_over_the_job(kuhn, monkeypatch, done, weight):
    weights = []
    loss_of = ppo.loss_of

    def spy(minibatch, settings):
        weights.append(settings.entropy_weight)
        return loss_of(minibatch, settings)

    monkeypatch.setattr(ppo, "loss_of", spy)
    settings = quick(ppo={"entropy_weight": 0.4}, mmd={"final_entropy_share": 0.25})
    plan = {"done": Progress(steps=done), "pause_at": 200}
    train(kuhn, new_learner(kuhn), Budget(steps=10**6), settings=settings, **plan)
    assert weights[0] == pytest.approx(weight, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "network"),
    [
        ("openspiel:leduc_poker", {}),
        ("openspiel:phantom_ttt", {"memory": "lstm"}),
        ("gymnasium:Pendulum-v1", {}),
    ],
)
def test_a_saved_learner_trains_on_exactly_as_one_that_was_never_saved(name, network):
    game = open_game(name)
    frozen = {1: new_learner(game, seed=1, **network).network}
    settings = quick(opponents={"mirror": 0.5})
    unbroken = new_learner(game, hidden=(16,), **network)
    train(game, unbroken, Budget(steps=300), frozen, settings)
    resumed = Learner.from_bytes(unbroken.to_bytes())
    for learner in (unbroken, resumed):
        part = train(game, learner, Budget(steps=300), frozen, settings, seed=1)
    assert resumed.to_bytes() == unbroken.to_bytes()
    assert not torch.equal(part.snapshot.actor.weight, resumed.network.actor.weight)
    assert part.measurements[-1].values["magnet_kl"] > 0


def test_a_learner_can_be_retuned_from_ppo_and_back(kuhn):
    learner = new_learner(kuhn)
    train(kuhn, learner, Budget(steps=100))
    train(kuhn, learner, Budget(steps=100), settings=QUICK)
    assert learner.algorithm_state.under("magnet/")
    part = train(kuhn, learner, Budget(steps=100))
    assert part.snapshot is learner.network
    assert not learner.algorithm_state.under("magnet/")
