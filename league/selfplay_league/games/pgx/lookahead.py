"""Pgx's states for a search."""

import numpy as np
from numpy.typing import NDArray

from selfplay_league.games.lookahead import CHANCE, OVER, PayoffRange, Positions
from selfplay_league.games.pgx.catalogue import PgxTraits
from selfplay_league.games.pgx.rules import LEAF, MoverView, PgxRules
from selfplay_league.games.pgx.store import StateStore

_DRAWS = 32  # of a step's chance, which stand for all that it could bring
_NO_ACTION = -1


class PgxLookahead:
    """Pgx draws chance inside a step. So in a game that has any, an action leads to a chance state,
    which only notes the action, and the step is taken once a draw has been chosen.
    """

    def __init__(
        self,
        rules: PgxRules,
        traits: PgxTraits,
        matches: StateStore,
        match_returns: NDArray[np.float64],
    ) -> None:
        """`matches` and `match_returns` are the arena's own."""
        alone = rules.seats == 1
        highest = traits.highest
        self.payoffs = PayoffRange(0, highest) if alone else PayoffRange(-highest, highest, total=0)
        self._rules = rules
        self._has_chance = traits.chance
        self._matches = matches
        self._match_returns = match_returns
        self._store = StateStore(rules, 1)
        self._stored = 0
        # By state. The arrays are longer than `_count`, so that they seldom have to grow.
        self._count = 0
        self._rows = np.zeros(0, np.intp)  # in the store
        self._noted = np.zeros(0, np.intp)  # a chance state's action
        self._returns = np.zeros((0, rules.seats))

    def start(self, copies: NDArray[np.intp]) -> Positions:
        self._count = 0
        self._stored = 0
        rows = self._new_rows(len(copies))
        view = self._store.copy_from(self._matches, copies)
        return self._add(rows, np.full(len(copies), _NO_ACTION), self._match_returns[copies], view)

    def extend(self, parents: NDArray[np.intp], moves: NDArray[np.intp]) -> Positions:
        rows = self._rows[parents]
        returns = self._returns[parents]
        if self._has_chance:
            actions = self._noted[parents]
            draws = moves + 1
        else:
            actions = moves
            draws = np.zeros_like(moves)
        steps = actions != _NO_ACTION
        children = self._new_rows(int(steps.sum()))
        view = self._store.step(rows[steps], children, actions[steps], draws[steps])
        rows[steps] = children
        returns[steps] += view.rewards
        return self._add(rows, np.where(steps, _NO_ACTION, moves), returns, view)

    def _new_rows(self, count: int) -> NDArray[np.intp]:
        self._stored += count
        self._store.reserve(self._stored)
        return np.arange(self._stored - count, self._stored)

    def _add(
        self,
        rows: NDArray[np.intp],
        noted: NDArray[np.intp],
        returns: NDArray[np.float64],
        view: MoverView,
    ) -> Positions:
        """`view` is of those that are no chance states."""
        new = slice(self._count, self._count + len(rows))
        self._count = new.stop
        if self._count > len(self._rows):
            self._rows = np.resize(self._rows, 2 * self._count)
            self._noted = np.resize(self._noted, 2 * self._count)
            self._returns = np.resize(self._returns, (2 * self._count, self._rules.seats))
        self._rows[new] = rows
        self._noted[new] = noted
        self._returns[new] = returns

        over = view.terminated | view.truncated
        movers = np.full(len(rows), CHANCE)
        movers[noted == _NO_ACTION] = np.where(over, OVER, view.mover)
        return Positions(
            movers=movers,
            returns=returns,
            observation={LEAF: view.observation[~over]},
            legal=view.legal[~over],
            chances=np.full((len(rows) - len(over), _DRAWS), 1 / _DRAWS),
        )
