import pytest
import torch

from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.errors import BadInput
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.admission import admit
from tests.support.theirs import Agent, converted, exported, mlp, ppo_agent, saved

TRIAL = [Fixture((1, 2), 0), Fixture((2, 1), 1)]


@pytest.mark.parametrize(
    ("data", "options", "trainable"),
    [
        (saved(ppo_agent(27, 9).state_dict()), {}, True),
        (saved(Agent(network=mlp(27, 8, 9)).state_dict()), {}, False),
        (saved(mlp(27, 8, 9).state_dict()), {"activation": "tanh"}, False),
        (exported(mlp(27, 8, 9), torch.ones(1, 27), any_batch=False), {}, False),
    ],
    ids=["ppo", "dqn", "plain", "onnx"],
)
def test_a_foreign_file_plays_its_trial(tic_tac_toe, data, options, trainable):
    role = tic_tac_toe.spec.role()
    admitted = admit(tic_tac_toe, role, data, 1, TRIAL, options=UploadOptions(**options))
    assert admitted.checkpoint == converted(data, tic_tac_toe, **options).checkpoint
    assert [match.steps >= 5 for match in admitted.trial] == [True, True]
    assert admitted.notes
    assert (admitted.why_untrainable is None) == trainable


def test_q_values_that_are_not_numbers_fail_the_trial(tic_tac_toe):
    network = mlp(27, 8, 8, 9)
    state = {name: 1e30 * each for name, each in Agent(network=network).state_dict().items()}
    with pytest.raises(BadInput, match="output is NaN"):
        admit(tic_tac_toe, tic_tac_toe.spec.role(), saved(state), 1, TRIAL)
