"""How each replica's settings change as the group grows, so that a step teaches as much.

Learning needs gradient steps that follow each other, on recent play. Replicas that each kept a
learner's sizes would take fewer such steps for the same play, and on older play. The rules were
found on connect four; docs/performance.md has what they give.
"""

import math

from selfplay_league.core.settings import TrainingSettings

# In larger groups, smaller pieces would be mostly overhead.
_MOST_SCALED = 8
_FEWEST_COPIES = 32


def size_divisor(replicas: int) -> float:
    """Of batches and minibatches. It is half the replicas, since longer steps make up the rest."""
    return max(1, min(replicas, _MOST_SCALED) / 2)


def on_policy_batch_divisor(replicas: int) -> float:
    """Eight replicas gather one learner's batch between them, so none plays on old weights."""
    return math.pow(size_divisor(replicas), 1.5)


def on_policy_rate_share(replicas: int) -> float:
    """Of the learning rate. At the whole rate, a large group's longer steps are too noisy."""
    return math.pow(size_divisor(replicas), -0.25)


def copies_of_one(replicas: int, copies: int) -> float:
    return min(copies, max(copies / size_divisor(replicas), _FEWEST_COPIES))


def step_gain(replicas: int) -> float:
    """Changes that are mostly noise have a mean that is shorter than each of them by this."""
    return math.sqrt(min(replicas, _MOST_SCALED))


def adam_betas(replicas: int) -> tuple[float, float]:
    """A group has a momentum of its own, and with all of Adam's too it would overshoot."""
    return (0.9 if replicas == 1 else 0.5), 0.999


def updates_between_exchanges(replicas: int, training: TrainingSettings) -> int:
    return training.exchange_every or max(1, min(4, _MOST_SCALED // replicas))
