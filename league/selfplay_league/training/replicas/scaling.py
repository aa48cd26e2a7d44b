"""How each replica's settings shrink as the group grows, so that a step teaches as much.

Learning needs gradient steps that follow each other, on recent play. Replicas that each kept a
learner's sizes would take fewer such steps for the same play, and on older play. The rules were
found on connect four; docs/performance.md has what they give.
"""

from selfplay_league.core.settings import TrainingSettings

# In larger groups, smaller pieces would be mostly overhead.
_MOST_SCALED = 8
_FEWEST_COPIES = 32


def copies_of_one(replicas: int, copies: int) -> float:
    shared = copies / min(replicas, _MOST_SCALED)
    return min(copies, max(shared, _FEWEST_COPIES))


def batch_divisor(replicas: int) -> float:
    return max(1, min(replicas, _MOST_SCALED) / 2)


def minibatch_divisor(replicas: int) -> float:
    """Less than the number of replicas, since momentum makes up the rest."""
    return max(1, min(replicas, _MOST_SCALED) * 3 / 4)


def adam_betas(replicas: int) -> tuple[float, float]:
    """A large group exchanges so often that its own momentum adds to Adam's, and overshoots."""
    beyond_two = max(0, min(replicas, _MOST_SCALED) - 2) / (_MOST_SCALED - 2)
    return 0.9 - 0.4 * beyond_two, 0.999


def updates_between_exchanges(replicas: int, training: TrainingSettings) -> int:
    return training.exchange_every or max(1, min(4, _MOST_SCALED // replicas))
