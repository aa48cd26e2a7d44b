"""A network under a search, as a policy."""

import numpy as np

from selfplay_league.core.turns import Choice, Turn
from selfplay_league.games.arena import Arena
from selfplay_league.games.lookahead import Searchable
from selfplay_league.networks.network import Network
from selfplay_league.policies.search.gumbel import SearchBudget, SearchResult, search
from selfplay_league.policies.search.leaves import LeafEvaluator

_MOST_NODES = 2**17  # at once, each with a state of the game

# How a snapshot searches. Stored ones play by these numbers.
_CONSIDERED = 16
_NOISE = 0.5  # enough that two of them do not play one match over and over


class SearchPolicy:
    memory_size = 0

    def __init__(
        self,
        network: Network,
        arena: Arena | Searchable,
        budget: SearchBudget,
        repeatable: bool = True,
    ) -> None:
        """If `repeatable`, a move depends on its match alone, at some cost in speed."""
        assert isinstance(arena, Searchable)
        self._lookahead = arena.lookahead(network.architecture.inputs)
        self.payoffs = self._lookahead.payoffs
        self._evaluate = LeafEvaluator(network, self.payoffs, in_blocks=repeatable)
        self._budget = budget

    def act(self, turn: Turn) -> Choice:
        return Choice(self.search(turn).actions[:, None])

    def search(self, turn: Turn) -> SearchResult:
        at_once = max(1, _MOST_NODES // self._budget.simulations)
        batches = [
            search(
                lookahead=self._lookahead,
                evaluate=self._evaluate,
                budget=self._budget,
                copies=turn.copies[start : start + at_once],
                noise=turn.noise[start : start + at_once, 0],
                actions=turn.legal.shape[1],
            )
            for start in range(0, len(turn.copies), at_once)
        ]
        return SearchResult(*map(np.concatenate, zip(*batches, strict=True)))


def snapshot_budget(simulations: int) -> SearchBudget:
    return SearchBudget(simulations, _CONSIDERED, _NOISE)
