"""Two signs that learning has got stuck: matches that repeat, and a policy that stands still."""

from collections import deque

import numpy as np

from selfplay_league.core.turns import Turn
from selfplay_league.networks.network import Network
from selfplay_league.play.loop import Tick
from selfplay_league.policies.neural import NeuralPolicy

_MATCHES = 200


class Repeats:
    """Tells matches apart by a sum over their actions, in which each step counts differently."""

    def __init__(self, copies: int) -> None:
        self._traces = np.zeros(copies)
        self._recent = deque[float](maxlen=_MATCHES)

    def add(self, tick: Tick) -> None:
        self._traces *= -0.9937
        for _, turn, choice in tick.moves:
            marks = choice.actions @ np.sqrt(np.arange(2, choice.actions.shape[1] + 2) + 0.1)
            marks = (marks + 1) * np.sqrt(turn.seats + 1.3)
            self._traces += np.bincount(turn.copies, marks, len(self._traces))
        if tick.finished:
            self._recent.extend(self._traces[tick.after.over].tolist())
            self._traces[tick.after.over] = 0

    @property
    def distinct(self) -> float | None:
        """The share of the last matches that differ from all the others."""
        return len(set(self._recent)) / _MATCHES if len(self._recent) == _MATCHES else None


def divergence(old: Network, new: Network, turns: list[Turn]) -> float:
    """The mean KL divergence of the old policy from the new, over decisions that the new met."""
    total = rows = 0.0
    for turn in turns:
        then, now = (
            NeuralPolicy(each).infer(turn.observation, turn.legal, turn.memory).distribution
            for each in (old, new)
        )
        gaps = (now.log_probs - then.log_probs).where(new.tensor(turn.legal), 0)
        total += float((now.log_probs.exp() * gaps).sum())
        if now.mean.numel():
            # Between normals: (std_ratio^2 + shift^2) / 2 - log(std_ratio) - 1/2.
            log_std_ratio = (now.log_std - then.log_std).detach()
            shift = (now.mean - then.mean) / then.log_std.detach().exp()
            squares = (2 * log_std_ratio).exp() + shift.square()
            total += float((squares / 2 - log_std_ratio - 0.5).sum())
        rows += len(turn.legal)
    return max(0, total / rows)
