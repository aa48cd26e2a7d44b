"""A policy's choice, with the probabilities and the value behind it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Choice, Policy, Turn
from selfplay_league.networks.network import Network
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.policies.search.policy import SearchPolicy


class ExplainedChoice(NamedTuple):
    choice: Choice
    probabilities: NDArray[np.floating] | None = None  # [rows, options]
    values: NDArray[np.floating] | None = None  # [rows]


def act_and_explain(policy: Policy, network: Network | None, turn: Turn) -> ExplainedChoice:
    """The choice is the one that `policy.act` makes. `network` is the policy's, if it has one."""
    if isinstance(policy, SearchPolicy):
        searched = policy.search(turn)
        own_values = searched.values[np.arange(len(turn.seats)), turn.seats]
        return ExplainedChoice(Choice(searched.actions[:, None]), searched.policy, own_values)
    choice = policy.act(turn)
    if isinstance(policy, RandomBot):
        return ExplainedChoice(choice, turn.legal / turn.legal.sum(axis=1, keepdims=True))
    if network is None:
        return ExplainedChoice(choice)
    output = NeuralPolicy(network).infer(turn.observation, turn.legal, turn.memory)
    probabilities = output.distribution.log_probs.exp().cpu().numpy() * turn.legal
    values = output.values.cpu().numpy()
    has_values = network.architecture.has_critic and np.isfinite(values).all()
    return ExplainedChoice(choice, probabilities, values if has_values else None)
