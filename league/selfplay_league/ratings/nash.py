"""Maximum-entropy equilibria of zero-sum tables.

The mixture `p = softmax(table @ p / temperature)` is the logit equilibrium. It is unique, and
tends to the Nash equilibrium of greatest entropy as the temperature falls. Following it down takes
a bounded number of linear solves. A linear programme would give a corner instead, and so choose
between a player's copies.
"""

import numpy as np
from numpy.typing import ArrayLike

from selfplay_league.core.errors import BadInput
from selfplay_league.ratings.arrays import Floats

_TEMPERATURES = np.geomspace(1, 1e-9, 28)  # in units of the largest payoff
_MOST_STEPS = 40  # at each
_NEGLIGIBLE = 1e-18


def nash_mixture(table: ArrayLike) -> Floats:
    """The weights for an antisymmetric table of what each row wins from each column."""
    payoffs = _checked(table)
    scale = abs(payoffs).max() or 1.0
    if payoffs.shape != payoffs.T.shape or abs(payoffs + payoffs.T).max() > 1e-9 * scale:
        raise BadInput("the table must be square, and what one wins the other must lose")
    payoffs = (payoffs - payoffs.T) / (2 * scale)
    logits = np.zeros(len(payoffs))
    for temperature in _TEMPERATURES:
        logits = _logit_equilibrium(payoffs, temperature, logits)
    weights = _softmax(logits)
    return np.where(weights < 1e-12, 0, weights)


def _checked(table: ArrayLike) -> Floats:
    payoffs = np.asarray(table, np.float64)
    if payoffs.ndim != 2 or not payoffs.size:
        raise BadInput(f"a payoff table needs rows and columns, not the shape {payoffs.shape}")
    if len(wrong := np.argwhere(~np.isfinite(payoffs))):
        raise BadInput(f"the payoff at {wrong[0].tolist()} is not a finite number")
    return payoffs


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(np.maximum(logits - logits.max(), -100))
    return np.asarray(weights / weights.sum())


def _logit_equilibrium(payoffs: Floats, temperature: float, logits: Floats) -> Floats:
    """Newton's method, with each step halved until it helps."""

    def residual(logits: Floats) -> Floats:
        return payoffs @ _softmax(logits) - temperature * logits

    for _ in range(_MOST_STEPS):
        error = residual(logits)
        weights = _softmax(logits)
        if abs(error).max() < 1e-5 * temperature:
            break
        # A row with no weight moves no other, so it stays out of the linear system.
        support = np.flatnonzero(weights > _NEGLIGIBLE)
        jacobian = (payoffs[:, support] - (payoffs @ weights)[:, None]) * weights[support]
        support_step = np.linalg.solve(
            temperature * np.eye(len(support)) - jacobian[support], error[support]
        )
        step = (error + jacobian @ support_step) / temperature
        step[support] = support_step
        for _ in range(30):
            if np.linalg.norm(residual(logits + step)) < np.linalg.norm(error):
                break
            step /= 2
        else:
            break  # only rounding error is left
        logits = logits + step
    return logits
