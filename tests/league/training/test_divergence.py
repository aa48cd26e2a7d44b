import copy
import math

import numpy as np
import pytest
import torch

from selfplay_league.core.progress import Budget
from selfplay_league.games.game import open_game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import open_runner
from selfplay_league.training.divergence import Decisions, DecisionSample, divergence
from tests.league.training.test_part import train
from tests.support.networks import new_learner
from tests.support.submissions import turn_of


def test_early_and_late_decisions_are_kept_alike():
    sample = DecisionSample()
    for step in range(100):
        sample.add(turn_of([step] * (900 if step < 50 else 100)))
    steps = sample.decisions().observation["cue"]
    assert 450 < len(steps) <= 1024
    assert np.mean(steps < 50) == pytest.approx(0.9, abs=0.04)


def test_a_parts_sample_gives_the_divergence_over_whole_matches(tic_tac_toe):
    """The part ends on full boards, where every policy makes the same move."""
    learner = new_learner(tic_tac_toe)
    old = copy.deepcopy(learner.network)
    old.actor.bias.data = torch.linspace(-1, 1, 9)
    settings = {"ppo": {"learning_rate": 1e-9}, "training": {"random_opening": 0}}
    part = train(tic_tac_toe, learner, Budget(matches=2000), settings=settings)

    with open_runner(tic_tac_toe, {1: learner.network}, 2000) as runner:
        ticks = runner.play(Fixture((1, 1), seed) for seed in range(2000))
        turns = [move.turn for tick in ticks for move in tick.moves]
    by_turn = [
        divergence(old, learner.network, Decisions(turn.observation, turn.legal, turn.memory))
        for turn in turns
    ]
    whole = np.average(by_turn, weights=[len(turn.legal) for turn in turns])
    assert whole > 0.1
    assert divergence(old, learner.network, part.decisions) == pytest.approx(whole, rel=0.1)


def test_the_divergence_of_normals_is_the_textbooks():
    old = new_learner(open_game("gymnasium:Pendulum-v1")).network
    old.log_std.data.fill_(0)
    new = copy.deepcopy(old)
    new.log_std.data.fill_(math.log(2))
    new.actor.bias.data += 3
    shown = {name: np.zeros((2, 3), np.float32) for name in old.architecture.inputs}
    decisions = Decisions(shown, np.zeros((2, 0), bool), np.zeros((2, 0), np.float32))
    assert divergence(old, new, decisions) == pytest.approx((4 + 9) / 2 - math.log(2) - 0.5)
