"""The nodes and edges of many search trees, as flat arrays."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

UNTRIED = -1  # as a node's number, it reads the arrays' last row, which is always blank


@dataclass
class Nodes:
    """A node has the number of its state in the lookahead."""

    mover: NDArray[np.intp]  # a seat, `CHANCE` or `OVER`
    visits: NDArray[np.float64]
    value: NDArray[np.float64]  # [nodes, seats]; each seat's return of the whole match
    estimate: NDArray[np.float64]  # the network's own idea of the mover's value
    proved: NDArray[np.bool_]  # whether `value` is exact
    key: NDArray[np.uint64]  # a hash of the root's seed and the moves since
    parent: NDArray[np.intp]
    edge_in: NDArray[np.intp]
    first_edge: NDArray[np.intp]
    edge_count: NDArray[np.intp]
    next_edge: NDArray[np.intp]  # which the next simulation will take

    @classmethod
    def blank(cls, size: int, seats: int) -> Self:
        return cls(
            mover=np.zeros(size, np.intp),
            visits=np.zeros(size),
            value=np.zeros((size, seats)),
            estimate=np.zeros(size),
            proved=np.zeros(size, np.bool_),
            key=np.zeros(size, np.uint64),
            parent=np.zeros(size, np.intp),
            edge_in=np.zeros(size, np.intp),
            first_edge=np.zeros(size, np.intp),
            edge_count=np.zeros(size, np.intp),
            next_edge=np.zeros(size, np.intp),
        )


@dataclass
class Edges:
    """One for each legal action or possible outcome. A node's edges lie side by side."""

    move: NDArray[np.intp]
    child: NDArray[np.intp]
    prior: NDArray[np.float64]  # the network's probability, or chance's
    logit: NDArray[np.float64]  # of an action: log(prior), and what a proof adds
    improved: NDArray[np.float64]  # of an action: logit + sigma(q), once its node has a child
    cumulative: NDArray[np.float64]  # of an outcome: the sum of the priors up to its own

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(
            move=np.zeros(size, np.intp),
            child=np.zeros(size, np.intp),
            prior=np.zeros(size),
            logit=np.zeros(size),
            improved=np.zeros(size),
            cumulative=np.zeros(size),
        )


def make_room(table: Nodes | Edges, rows: int) -> None:
    """For so many rows, and a blank one after them."""
    for field in fields(table):
        array = getattr(table, field.name)
        if len(array) > rows:
            return
        grown = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
        grown[: len(array)] = array
        setattr(table, field.name, grown)


class Fans(NamedTuple):
    """The edges of some nodes, end to end, with reductions over each node's own.

    A node's result never depends on the other nodes, as it would with rows padded to the widest.
    """

    edges: NDArray[np.intp]
    starts: NDArray[np.intp]  # [nodes]; places in `edges`
    owners: NDArray[np.intp]  # [edges]; places among the nodes

    @classmethod
    def of(cls, first_edges: NDArray[np.intp], counts: NDArray[np.intp]) -> Self:
        starts = counts.cumsum() - counts
        owners = np.arange(len(counts)).repeat(counts)
        return cls((first_edges - starts)[owners] + np.arange(len(owners)), starts, owners)

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(values, self.starts)

    def min(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.minimum.reduceat(values, self.starts)

    def softmax(self, logits: NDArray[np.float64]) -> NDArray[np.float64]:
        # exp is slow where it underflows, and nothing so unlikely matters.
        weights = np.exp(np.maximum(logits - self.max(logits)[self.owners], -100))
        probabilities: NDArray[np.float64] = weights / self.sum(weights)[self.owners]
        return probabilities

    def best_edges(self, scores: NDArray[np.float64]) -> NDArray[np.intp]:
        """Each node's edge with the highest score, and of equal ones its last."""
        is_best = scores == self.max(scores)[self.owners]
        return self.max(self.edges * is_best)
