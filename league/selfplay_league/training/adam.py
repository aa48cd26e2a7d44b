"""torch's Adam, without the import of torch's compiler."""

from inspect import unwrap

import torch


class Adam(torch.optim.Adam):
    """torch wraps these methods to hide them from its compiler, and the wrappers import it.

    That doubles the time that a job's process takes to start, and we compile no optimiser.
    """

    add_param_group = unwrap(torch.optim.Adam.add_param_group)
    zero_grad = unwrap(torch.optim.Adam.zero_grad)
    step = torch.no_grad()(unwrap(torch.optim.Adam.step))
