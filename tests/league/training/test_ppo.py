import pytest
import torch
from torch.nn.utils import clip_grad_norm_

from selfplay_league.training.algorithms.ppo import _set_gradients


@pytest.mark.parametrize(("longest", "size"), [(0.5, 1), (1000, 1), (0.5, 0)])
def test_gradients_are_torchs_clipped_ones_whatever_was_there_before(longest, size):
    def gradients(set_):
        first, second, unused = parameters = [
            torch.full(shape, 2.0, requires_grad=True) for shape in ((2, 3), (3,), (1,))
        ]
        set_(parameters, size * (first * second.square()).sum())
        assert unused.grad is None
        return first.grad, second.grad

    def torchs(parameters, loss):
        loss.backward()
        clip_grad_norm_(parameters, longest)

    def ours(parameters, loss):
        parameters[0].grad = torch.ones(2, 3)
        _set_gradients(parameters, loss, longest)

    torch.testing.assert_close(gradients(ours), gradients(torchs))
