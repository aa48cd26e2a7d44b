"""At the roots, Gumbel noise picks the actions to try, and sequential halving finds the best."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.hashing import mix, uniform
from selfplay_league.games.lookahead import Lookahead
from selfplay_league.policies.search.arrays import UNTRIED, Fans
from selfplay_league.policies.search.leaves import LeafEvaluator
from selfplay_league.policies.search.tree import CERTAIN, SearchTree

# What an action that is still being tried has over one that was dropped. A proof counts for more.
_IN_THE_RUNNING = CERTAIN / 1000


class SearchBudget(NamedTuple):
    simulations: int  # at most, for each move
    considered: int  # actions tried at the root
    noise: float  # the scale of the Gumbel noise; at 1 a move is a draw from an improved policy


class SearchResult(NamedTuple):
    actions: NDArray[np.intp]  # [roots]
    policy: NDArray[np.float32]  # [roots, actions]; the improved one
    values: NDArray[np.float64]  # [roots, seats]; the returns of the whole match, under that policy


def search(
    lookahead: Lookahead,
    evaluate: LeafEvaluator,
    budget: SearchBudget,
    copies: NDArray[np.intp],
    noise: NDArray[np.float64],
    actions: int,
) -> SearchResult:
    """One search in each of these copies. A root's `noise` is all its chance."""
    keys = mix(noise.view(np.uint64))
    tree = SearchTree(lookahead, evaluate, copies, keys, budget.simulations)
    roots = np.arange(len(copies))
    fans = tree.fans(roots)
    counts = tree.nodes.edge_count[roots]
    moves = tree.edges.move[fans.edges]
    draws = uniform(mix(~keys[fans.owners] + moves.astype(np.uint64)))
    gumbel = budget.noise * -np.log(-np.log(draws))

    # The roots' edges are the tree's first, so `fans.edges` counts from 0.
    places = fans.edges - fans.starts[fans.owners]
    scores = np.full((len(roots), counts.max()), -np.inf)
    running = np.zeros(len(moves), np.bool_)

    def ranked() -> NDArray[np.intp]:
        """[roots, ranks] of edges."""
        own = gumbel + tree.edges.improved[fans.edges] + _IN_THE_RUNNING * running
        scores[fans.owners, places] = own
        return fans.starts[:, None] + np.argsort(-scores, axis=1, kind="stable")

    schedule = _schedule(budget.simulations, budget.considered)
    for widths in schedule[np.minimum(counts, len(schedule) - 1)].T:
        widths = np.where(tree.nodes.proved[roots], 0, widths)
        if not widths.any():
            break
        searching, ranks = np.nonzero(np.arange(widths.max()) < widths[:, None])
        edges = ranked()[searching, ranks]
        running[widths[fans.owners] > 0] = False
        running[edges] = True
        tree.simulate(searching, edges)

    improved = fans.softmax(tree.edges.improved[fans.edges])
    policy = np.zeros((len(roots), actions), np.float32)
    policy[fans.owners, moves] = improved
    chosen = ranked()[:, 0]
    return SearchResult(moves[chosen], policy, _values(tree, fans, improved))


def _values(tree: SearchTree, fans: Fans, improved: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean of the tried actions' values, by the improved policy, unless a root is proved."""
    children = tree.edges.child[fans.edges]
    weights = (improved * (children != UNTRIED))[:, None]
    means = fans.sum(weights * tree.nodes.value[children]) / fans.sum(weights)
    roots = slice(len(means))
    return np.where(tree.nodes.proved[roots, None], tree.nodes.value[roots], means)


@cache
def _schedule(simulations: int, considered: int) -> NDArray[np.intp]:
    """[legal actions, rounds]: how many of a root's best actions get a simulation in each round."""
    rows = [_halving(simulations, width) for width in range(min(considered, simulations) + 1)]
    rounds = max(map(len, rows))
    return np.array([row + [0] * (rounds - len(row)) for row in rows], np.intp)


def _halving(simulations: int, width: int) -> list[int]:
    """Each phase has an equal share of the simulations, and half the actions of the one before."""
    if width < 2:
        return [width]  # a forced move needs only its value
    widths = []
    left = simulations
    for phases_left in range(math.ceil(math.log2(width)), 0, -1):
        if left < width:
            width = left
        if width < 2:
            break
        rounds = max(1, left // (phases_left * width))
        widths += [width] * rounds
        left -= width * rounds
        width = math.ceil(width / 2)
    return widths
