"""A search tree for each of many matches, and one simulation in many branches at once.

A value is a vector of every seat's return, and each node reads its own mover's entry. No sign is
ever flipped, so a seat may move twice, and a game may have any number of seats.

The rules for choosing actions are the Gumbel paper's. Proofs follow the idea of Winands and others'
"Monte-Carlo tree search solver" (2008).
"""

import math

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.hashing import mix, uniform
from selfplay_league.games.lookahead import CHANCE, OVER, Lookahead, PayoffRange, Positions
from selfplay_league.policies.search.arrays import UNTRIED, Edges, Fans, Nodes, make_room
from selfplay_league.policies.search.leaves import LeafEvaluator

# Stored snapshots play by these numbers, so a change needs a new name in `core/plays.py`.
_VISIT_OFFSET = 50  # c_visit
_BY_RANGE = 0.4  # c_scale, where values are measured against the game's range of returns
_BY_SPREAD = 0.1  # c_scale, where they are measured against their own spread at each node
_LEAST_SPREAD = 1e-6
_LOWEST_LOGIT = -50
CERTAIN = 1e9  # what a proof adds to a logit, or takes from it

_GOLDEN = (math.sqrt(5) - 1) / 2

Numbers = NDArray[np.intp]


class SearchTree:
    """The roots are the nodes 0 to `len(copies) - 1`."""

    def __init__(
        self,
        lookahead: Lookahead,
        evaluate: LeafEvaluator,
        copies: Numbers,
        keys: NDArray[np.uint64],
        simulations: int,
    ) -> None:
        roots = lookahead.start(copies)
        seats = roots.returns.shape[1]
        payoffs = lookahead.payoffs
        self._lookahead = lookahead
        self._evaluate = evaluate
        self._payoffs = payoffs
        self._influence = _influence(payoffs, seats)
        self._node_count = 0
        self._edge_count = 0
        self.nodes = Nodes.blank(len(copies) * (simulations + 2), seats)
        self.edges = Edges.blank(int(roots.legal.sum()) * (simulations + 2))
        self._roots = len(copies)

        unpaid = 0 if payoffs.total is None else payoffs.total - roots.returns.sum(axis=1)[:, None]
        numbers = self._add(roots, roots.returns + unpaid / seats)
        self.nodes.key[numbers] = keys
        self.nodes.visits[numbers] = 1
        self.edges.improved[: self._edge_count] = self.edges.logit[: self._edge_count]

    def fans(self, nodes: Numbers) -> Fans:
        return Fans.of(self.nodes.first_edge[nodes], self.nodes.edge_count[nodes])

    def simulate(self, roots: Numbers, edges: Numbers) -> None:
        """One simulation down each of these edges of these roots.

        No two of them meet below their root, so they give what they would one after another.
        """
        lanes, path, leaves = self._descend(roots, edges)
        nodes = self.nodes
        nodes.visits[path] += 1
        error = nodes.value[leaves][lanes] - nodes.value[path]
        nodes.value[path] += error / nodes.visits[path][:, None]
        self._prove(leaves[nodes.mover[leaves] == OVER])
        inner = path[(path != leaves[lanes]) & ~nodes.proved[path]]
        by_chance = nodes.mover[inner] == CHANCE
        if by_chance.any():
            self._choose_outcomes(inner[by_chance])
        self._choose_actions(np.concatenate([np.unique(roots), inner[~by_chance]]))

    def _descend(self, roots: Numbers, edges: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """Go down to a new node where a seat decides, or to one that is proved.

        Returns every node passed below the roots, with its lane before it, and each lane's last.
        """
        lanes = np.arange(len(edges))
        passed = []
        tips = roots.copy()
        exits = edges.copy()  # the edge by which each lane leaves its tip
        while len(lanes):
            children = self.edges.child[exits[lanes]]
            known = children != UNTRIED
            lanes = lanes[known]
            children = children[known]
            passed.append((lanes, children))
            tips[lanes] = children
            exits[lanes] = self.nodes.next_edge[children]
            lanes = lanes[~self.nodes.proved[children]]

        lanes = np.flatnonzero(~self.nodes.proved[tips])
        while len(lanes):
            children = self._expand(tips[lanes], exits[lanes])
            passed.append((lanes, children))
            tips[lanes] = children
            exits[lanes] = self.nodes.next_edge[children]
            lanes = lanes[self.nodes.mover[children] == CHANCE]
        lanes, path = (np.concatenate(each) for each in zip(*passed, strict=True))
        return lanes, path, tips

    def _expand(self, parents: Numbers, edges: Numbers) -> Numbers:
        moves = self.edges.move[edges]
        positions = self._lookahead.extend(parents, moves)
        children = self._add(positions, self.nodes.value[parents])
        nodes = self.nodes
        self.edges.child[edges] = children
        nodes.parent[children] = parents
        nodes.edge_in[children] = edges
        nodes.key[children] = mix(nodes.key[parents] + moves.astype(np.uint64))
        if len(positions.chances):
            self._choose_outcomes(children[positions.movers == CHANCE])
        return children

    def _add(self, positions: Positions, expected: NDArray[np.float64]) -> Numbers:
        """New nodes. `expected` is what their values were thought to be before they were seen."""
        movers = positions.movers
        numbers = np.arange(self._node_count, self._node_count + len(movers))
        self._node_count += len(movers)
        make_room(self.nodes, self._node_count)
        nodes = self.nodes
        over = movers == OVER
        nodes.mover[numbers] = movers
        nodes.proved[numbers] = over
        nodes.value[numbers] = np.where(over[:, None], positions.returns, expected)
        if len(positions.legal):
            self._add_actions(numbers, positions)
        if len(positions.chances):
            possible = positions.chances > 0
            edges = self._add_edges(numbers[movers == CHANCE], possible)
            self.edges.prior[edges] = positions.chances[possible]
            self.edges.cumulative[edges] = positions.chances.cumsum(axis=1)[possible]
        return numbers

    def _add_actions(self, numbers: Numbers, positions: Positions) -> None:
        """Ask the network about the new nodes where a seat decides."""
        nodes = self.nodes
        rows = np.flatnonzero(positions.movers >= 0)
        deciding = numbers[rows]
        seats = positions.movers[rows]
        estimated = self._evaluate(positions.observation, positions.legal, seats)

        estimates = positions.returns[rows, seats] + estimated.to_come
        estimates = estimates.clip(self._payoffs.lowest, self._payoffs.highest)
        surprise = estimates - nodes.value[deciding, seats]
        nodes.estimate[deciding] = estimates
        nodes.value[deciding] += surprise[:, None] * self._influence[seats]

        edges = self._add_edges(deciding, positions.legal)
        logits = self.edges.logit[edges]
        logits[:] = np.maximum(estimated.log_priors[positions.legal], _LOWEST_LOGIT)
        self.edges.prior[edges] = np.exp(logits)
        # With no child yet, the improved policy is the prior.
        nodes.next_edge[deciding] = self.fans(deciding).best_edges(logits)

    def _add_edges(self, nodes: Numbers, possible: NDArray[np.bool_]) -> slice:
        rows, moves = np.divmod(np.flatnonzero(possible), possible.shape[1])
        counts = np.bincount(rows, minlength=len(nodes))
        edges = slice(self._edge_count, self._edge_count + len(moves))
        self._edge_count = edges.stop
        make_room(self.edges, edges.stop)
        self.nodes.first_edge[nodes] = edges.start + counts.cumsum() - counts
        self.nodes.edge_count[nodes] = counts
        self.edges.move[edges] = moves
        self.edges.child[edges] = UNTRIED
        return edges

    def _choose_actions(self, deciding: Numbers) -> None:
        """Work out the improved policy of nodes that have a child, and their next edges.

        mixed    = (estimate + sum(N) * the mean of the tried q, by prior) / (1 + sum(N))
        q        = the child's value for this node's mover, or `mixed` if untried
        improved = logit + (c_visit + max(N)) * scale * q
        next     = argmax(softmax(improved) - N / (1 + sum(N)))
        """
        nodes = self.nodes
        fans = self.fans(deciding)
        owners = fans.owners
        children = self.edges.child[fans.edges]
        visits = nodes.visits[children]
        tried = children != UNTRIED
        q = nodes.value[children, nodes.mover[deciding][owners]]

        total = fans.sum(visits)
        priors = self.edges.prior[fans.edges] * tried
        mean = fans.sum(priors * q) / fans.sum(priors)
        mixed = (nodes.estimate[deciding] + total * mean) / (1 + total)
        q = np.where(tried, q, mixed[owners])

        weight = (_VISIT_OFFSET + fans.max(visits)) * self._value_scale(fans, q)
        improved = self.edges.logit[fans.edges] + weight[owners] * (q - mixed[owners])
        self.edges.improved[fans.edges] = improved
        shortfall = fans.softmax(improved) - visits / (1 + total)[owners]
        nodes.next_edge[deciding] = fans.best_edges(shortfall)

    def _value_scale(self, fans: Fans, q: NDArray[np.float64]) -> NDArray[np.float64] | float:
        """A contest's bounds are its loss and its win, so they say how much a difference matters.

        A puzzle's may lie far beyond any real score, so each node goes by its own spread there.
        """
        payoffs = self._payoffs
        span = payoffs.highest - payoffs.lowest
        if payoffs.total is not None and math.isfinite(span):
            return _BY_RANGE / span
        spread: NDArray[np.float64] = np.maximum(fans.max(q) - fans.min(q), _LEAST_SPREAD)
        return _BY_SPREAD / spread

    def _choose_outcomes(self, by_chance: Numbers) -> None:
        """Visit n takes the outcome at the quantile (u + n * golden ratio) mod 1.

        u is the node's own random number, so each visit is a fair draw, and together they spread
        over the outcomes far more evenly than independent draws would.
        """
        nodes = self.nodes
        fans = self.fans(by_chance)
        quantiles = (uniform(nodes.key[by_chance]) + nodes.visits[by_chance] * _GOLDEN) % 1
        below = self.edges.cumulative[fans.edges] <= quantiles[fans.owners]
        places = np.minimum(fans.sum(below.astype(np.intp)), nodes.edge_count[by_chance] - 1)
        nodes.next_edge[by_chance] = nodes.first_edge[by_chance] + places

    def _prove(self, proved: Numbers) -> None:
        """Pass the exact values of newly proved nodes up, as far as they settle their parents."""
        nodes = self.nodes
        while len(proved := proved[proved >= self._roots]):
            self._mark_certain(proved)
            parents = np.unique(nodes.parent[proved])
            fans = self.fans(parents)
            children = self.edges.child[fans.edges]
            movers = nodes.mover[parents]
            known = nodes.proved[children]
            q = np.where(known, nodes.value[children, movers.clip(0)[fans.owners]], -np.inf)
            cannot_be_bettered = (fans.max(q) >= self._payoffs.highest) & (movers != CHANCE)
            settled = fans.min(known) | cannot_be_bettered

            best = nodes.value[self.edges.child[fans.best_edges(q)]]
            mean = fans.sum(nodes.value[children] * self.edges.prior[fans.edges][:, None])
            exact = np.where((movers == CHANCE)[:, None], mean, best)
            proved = parents[settled]
            nodes.value[proved] = exact[settled]
            nodes.proved[proved] = True
            is_best = settled[fans.owners] & (q == fans.max(q)[fans.owners])
            self.edges.logit[fans.edges[is_best]] += CERTAIN

    def _mark_certain(self, proved: Numbers) -> None:
        """An action that is proved to give its mover the game's best return is always taken, and
        one that gives the worst never, if there is another. A shorter proof counts for more, so
        that wins come soon and losses late.
        """
        nodes = self.nodes
        movers = nodes.mover[nodes.parent[proved]]
        values = nodes.value[proved, movers.clip(0)]
        signs = (values >= self._payoffs.highest) * 1.0 - (values <= self._payoffs.lowest)
        self.edges.logit[nodes.edge_in[proved]] += signs * CERTAIN * (1 + 1 / nodes.visits[proved])


def _influence(payoffs: PayoffRange, seats: int) -> NDArray[np.float64]:
    """[mover, seat]: what a seat gains when the mover's value is one more than was thought.

    A network gives only the mover's value. With two seats and a constant sum this is exact.
    """
    others = 0.0
    if payoffs.shared:
        others = 1.0
    elif payoffs.total is not None and seats > 1:
        others = -1 / (seats - 1)
    return np.where(np.eye(seats, dtype=np.bool_), 1.0, others)
