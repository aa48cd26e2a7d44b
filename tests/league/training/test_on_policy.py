import numpy as np
import pytest

from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.settings import PlaySettings, PPOSettings
from selfplay_league.games.game import open_game
from selfplay_league.training.algorithms import ppo
from selfplay_league.training.learner import Learner
from selfplay_league.training.on_policy import learning_rate
from tests.league.training.test_part import train
from tests.support.networks import new_learner


@pytest.mark.parametrize(
    ("anneal", "spent", "decisions", "rate"),
    [
        (True, 0, 2048, 0.01),
        (True, 0.5, 2048, 0.0055),
        (True, 1, 2048, 0.001),
        (False, 1, 2048, 0.01),
        (False, 0, 64, 0.0025),  # a quarter of a minibatch
        (True, 1, 64, 0.00025),
    ],
)
def test_the_learning_rate_falls_to_a_tenth_and_with_a_short_batch(anneal, spent, decisions, rate):
    settings = PPOSettings(learning_rate=0.01, anneal=anneal, batch=2048, minibatch=256)
    assert learning_rate(settings, spent, decisions) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("plan", "first_rate"),
    [
        ({}, 0.01),
        ({"done": Progress(steps=500_000)}, 0.0055),
        ({"done": Progress(steps=500_000), "life": 0}, 0.01),
        ({"life": 75_000}, 0.00325),
        ({"life": 200_000}, 0.001),
    ],
)
def test_annealing_follows_the_job_or_the_life_of_a_learner_that_resets(
    tic_tac_toe, monkeypatch, plan, first_rate
):
    rates = []

    def spy(network, optimiser, *_):
        rates.append(optimiser.param_groups[0]["lr"])
        return {}

    monkeypatch.setattr(ppo, "update", spy)
    settings = {
        "ppo": {"learning_rate": 0.01, "batch": 16, "minibatch": 16},
        "training": {"snapshot_every": 100_000, "copies": 1},
    }
    learner = new_learner(tic_tac_toe)
    train(tic_tac_toe, learner, Budget(steps=10**6), settings=settings, pause_at=200, **plan)
    assert rates[0] == pytest.approx(first_rate, abs=1e-5)
    assert rates == sorted(rates, reverse=True)


@pytest.mark.parametrize(("horizon", "longest"), [(1, 1), (2, 4), (16, 4)])
def test_sequences_are_whole_although_one_step_of_all_copies_fills_a_batch(
    monkeypatch, horizon, longest
):
    batches = []
    monkeypatch.setattr(ppo, "update", lambda _, __, batch, *___: batches.append(batch) or {})
    game = open_game("openspiel:catch")  # nine decisions in every match
    settings = {
        "ppo": {"batch": 8, "sequence": 4, "horizon": horizon},
        "training": {"copies": 8},
    }
    part = train(game, new_learner(game, memory="gru"), Budget(matches=16), settings=settings)
    lengths = np.concatenate([(batch.sequences >= 0).sum(axis=1) for batch in batches])
    assert lengths.sum() == part.progress.steps == 16 * 9
    assert np.median(lengths) == longest


def taught(monkeypatch, game, learner, **settings):
    """For each update of a short part, whether it had any advantage."""
    seen = []
    monkeypatch.setattr(
        ppo, "update", lambda _, __, batch, *___: seen.append(batch.advantages.any()) or {}
    )
    settings = {"ppo": {"batch": 4, "wait_for_outcome": True} | settings, "training": {"copies": 1}}
    train(game, learner, Budget(steps=24), settings=settings)
    return seen


def test_the_policy_is_taught_nothing_before_the_first_outcome(monkeypatch):
    game = open_game("openspiel:catch")  # it pays at its ninth decision
    learner = new_learner(game)
    first, *_, last = taught(monkeypatch, game, learner)
    assert (first, last) == (False, True)
    assert all(taught(monkeypatch, game, Learner.from_bytes(learner.to_bytes())))
    assert all(taught(monkeypatch, game, new_learner(game), wait_for_outcome=False))


@pytest.mark.parametrize(("name", "varies"), [("Acrobot-v1", False), ("Pendulum-v1", True)])
def test_rewards_that_differ_are_an_outcome_and_a_cut_is_none(monkeypatch, name, varies):
    game = open_game(f"gymnasium:{name}", play=PlaySettings(max_steps=5))
    assert set(taught(monkeypatch, game, new_learner(game))) == {varies}
