"""How far a policy has moved, measured on a fair sample of the decisions that it met."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.turns import Observation, Turn
from selfplay_league.networks.network import Network
from selfplay_league.policies.neural import NeuralPolicy

_MOST_DECISIONS = 1024


class Decisions(NamedTuple):
    """What a network was shown, a row each."""

    observation: Observation
    legal: NDArray[np.bool_]
    memory: NDArray[np.float32]


class DecisionSample:
    """Every decision of a part has the same chance to be kept, which halves as the sample fills.

    A part's last turns would not do: they are the ends of its longest matches, where most moves
    are forced.
    """

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._chance = 1.0
        self._pieces: list[Decisions] = []
        self._rows = 0

    def add(self, turn: Turn) -> None:
        self._keep(Decisions(turn.observation, turn.legal, turn.memory), self._chance)
        while self._rows > _MOST_DECISIONS:
            whole = _joined(self._pieces)
            self._pieces = []
            self._rows = 0
            self._chance /= 2
            self._keep(whole, 0.5)

    def decisions(self) -> Decisions | None:
        """None if the learner made none."""
        return _joined(self._pieces) if self._pieces else None

    def _keep(self, decisions: Decisions, chance: float) -> None:
        rows = np.flatnonzero(self._rng.random(len(decisions.legal)) < chance)
        if len(rows):
            observation = {name: leaf[rows] for name, leaf in decisions.observation.items()}
            piece = Decisions(observation, decisions.legal[rows], decisions.memory[rows])
            self._pieces.append(piece)
            self._rows += len(rows)


def _joined(pieces: list[Decisions]) -> Decisions:
    return Decisions(
        observation={
            name: np.concatenate([piece.observation[name] for piece in pieces])
            for name in pieces[0].observation
        },
        legal=np.concatenate([piece.legal for piece in pieces]),
        memory=np.concatenate([piece.memory for piece in pieces]),
    )


def divergence(old: Network, new: Network, decisions: Decisions) -> float:
    """The mean of KL(new || old), in nats. Both networks are given the learner's memory."""
    then = NeuralPolicy(old).infer(*decisions).distribution
    now = NeuralPolicy(new).infer(*decisions).distribution
    return max(0, float(now.kl_from(then).detach().mean()))
