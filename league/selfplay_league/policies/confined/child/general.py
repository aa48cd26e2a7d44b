"""The general form: `make_policy(role, weights)` gives something that acts on a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Request, Role, as_rows
from selfplay_league.policies.confined.child.source import Unfit, find_maker


@dataclass
class SubmissionTurn:
    """What it is shown, a row for each decision. What it leaves in `memory` comes back."""

    observation: Arrays
    legal: NDArray[np.bool_]
    seats: NDArray[np.intp]
    noise: NDArray[np.float64]
    memory: NDArray[np.float32]
    seconds_left: float
    _choices: tuple[int, ...]

    def sample(self, logits: Any) -> NDArray[np.int64]:
        """A legal option for each choice, drawn by `noise` from logits laid out like `legal`."""
        from selfplay_league.core.turns import draw  # which is slow to import

        logits = np.asarray(logits, np.float64)
        if logits.shape != self.legal.shape:
            raise ValueError(f"the logits' shape is {logits.shape}, not {self.legal.shape}")
        heads = np.split(np.where(self.legal, logits, -np.inf), np.cumsum(self._choices)[:-1], 1)
        tops = [head.max(axis=1, keepdims=True) for head in heads]
        if not np.isfinite(tops).all():
            raise ValueError("the logits of the legal options are NaN or infinite")
        weights = np.hstack([np.exp(head - top) for head, top in zip(heads, tops, strict=True)])
        return draw(weights, self._choices, self.noise)


class GeneralPlayer:
    def __init__(self, source: str, role: Role, weights: Arrays) -> None:
        policy = find_maker(source)(role, weights)
        self._role = role
        self._act = getattr(policy, "act", policy)
        self._size = getattr(policy, "memory_size", 0)
        if not callable(self._act):
            raise Unfit(
                "`make_policy` should return a function of the turn, or an object with "
                f"`act(turn)`, not {policy!r:.60}"
            )
        if not isinstance(self._size, int | np.integer) or self._size < 0:
            raise Unfit(f"`memory_size` should be a count of numbers, not {self._size!r:.60}")
        self._memories: dict[tuple[int, int], NDArray[np.float32]] = {}
        self.remembers = bool(self._size)

    def act(self, request: Request) -> NDArray[np.float64]:
        memory = np.zeros((len(request.seats), self._size), np.float32)
        places = list(zip(request.copies.tolist(), request.seats.tolist(), strict=True))
        if self._size:
            for row in np.flatnonzero(~request.fresh):
                memory[row] = self._memories[places[row]]
        turn = SubmissionTurn(
            observation=request.observation,
            legal=request.legal,
            seats=request.seats,
            noise=request.noise,
            memory=memory,
            seconds_left=request.seconds_left,
            _choices=self._role.choices,
        )
        actions = as_rows(self._act(turn), request.noise.shape)
        # Only now, since a batch that fails is tried again match by match.
        if self._size:
            kept = np.asarray(turn.memory, np.float32)
            if kept.shape != memory.shape:
                raise Unfit(f"it left a memory of the shape {kept.shape}, not {memory.shape}")
            self._memories.update(zip(places, map(np.copy, kept), strict=True))
        return actions
