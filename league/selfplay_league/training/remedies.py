"""What to do about a finding of `health`, where that depends on the algorithm's own settings."""

from typing import NamedTuple


class Remedies(NamedTuple):
    """By the finding that each answers."""

    cycling: str
    collapse: str
    repeats: str
    alike: str
    no_better_than_random: str
    stalled: str


_FOR_PPO = Remedies(
    cycling='Train against more of the past, with preset = "fictitious" or "psro".',
    collapse="Unless it has solved the game, raise ppo.entropy_weight.",
    repeats="Raise training.random_opening or ppo.entropy_weight.",
    alike="Raise training.snapshot_every or ppo.learning_rate, or stop training.",
    no_better_than_random="Confirm it with `selfplay evaluate`. Then train for longer, lower "
    "ppo.entropy_weight, or shape sparse rewards with training.reward.",
    stalled="Confirm it with `selfplay evaluate`. Then stop, or try harder opponents, "
    "a larger network or a lower ppo.learning_rate.",
)
# These name no preset, since another would take the algorithm away.
_FOR_MMD = _FOR_PPO._replace(cycling="Raise mmd.magnet_weight or mmd.magnet_steps.")
_FOR_ALPHAZERO = Remedies(
    cycling='Set opponents.sampler = "uniform", and lower opponents.mirror.',
    collapse="Unless it has solved the game, raise training.random_opening.",
    repeats="Raise training.random_opening.",
    alike="Raise training.snapshot_every or alphazero.learning_rate, or stop training.",
    no_better_than_random="Confirm it with `selfplay evaluate`. Then train for longer, or raise "
    "alphazero.simulations.",
    stalled="Confirm it with `selfplay evaluate`. Then stop, or try more alphazero.simulations, "
    "a larger network or a lower alphazero.learning_rate.",
)


def remedies_for(algorithm: str | None) -> Remedies:
    """A plugin's algorithm reads PPO's settings."""
    match algorithm:
        case "mmd":
            return _FOR_MMD
        case "alphazero":
            return _FOR_ALPHAZERO
    return _FOR_PPO
