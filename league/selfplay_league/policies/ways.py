"""From a network to the policy that plays it in its own way."""

from selfplay_league.core.plays import GREEDY, simulations_of
from selfplay_league.core.turns import Policy
from selfplay_league.games.arena import Arena
from selfplay_league.games.lookahead import Searchable
from selfplay_league.networks.network import Network
from selfplay_league.policies.greedy import GreedyPolicy
from selfplay_league.policies.neural import NeuralPolicy
from selfplay_league.policies.search.policy import SearchPolicy, snapshot_budget


def network_policy(network: Network, states: Arena | Searchable | None = None) -> Policy:
    """Only a network that searches needs `states`."""
    if simulations := simulations_of(network.plays):
        assert states is not None
        return SearchPolicy(network, states, snapshot_budget(simulations))
    return GreedyPolicy(network) if network.plays == GREEDY else NeuralPolicy(network)
