import subprocess
import sys

import torch

from selfplay_league.training.adam import Adam
from tests.support.servers import ROOT

TRAINING = """
import sys
from selfplay_league.core.progress import Budget
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.games.game import open_game
from selfplay_league.training.part import PartPlan, train_part
from tests.support.networks import new_learner

game = open_game("openspiel:tic_tac_toe")
plan = PartPlan(game, game.spec.role(), LeagueSettings(), Budget(steps=2000), seed=0)
part = train_part(new_learner(game, 0), plan)
assert "policy_loss" in part.measurements[-1].values
assert "torch._dynamo" not in sys.modules
"""


def descended(optimiser_class):
    weights = torch.arange(4.0, requires_grad=True)
    optimiser = optimiser_class([weights], lr=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.5)
    for _ in range(3):
        optimiser.zero_grad()
        weights.sin().sum().backward()
        optimiser.step()
        schedule.step()
    return weights


def test_it_takes_the_steps_of_torchs_adam_and_serves_its_schedules():
    assert torch.equal(descended(Adam), descended(torch.optim.Adam))


def test_training_does_not_import_torchs_compiler():
    subprocess.run([sys.executable, "-c", TRAINING], cwd=ROOT, check=True)
