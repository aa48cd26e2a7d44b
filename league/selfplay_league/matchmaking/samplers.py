"""A learner's whole mixture of opponents, from the samplers that its settings name."""

from collections.abc import Mapping, Sequence

import numpy as np

from selfplay_league.core.settings import OpponentSettings
from selfplay_league.matchmaking import alphastar, opponents
from selfplay_league.matchmaking.opponents import Candidate, Sampler, Weights, mixed, normalised
from selfplay_league.ratings.nash import nash_mixture

_ANY_GAME: list[Sampler] = [opponents.latest, opponents.window, opponents.uniform]
_BY_WINS: list[Sampler] = [
    *(opponents.prioritised, opponents.quality, opponents.nash),
    *(alphastar.main, alphastar.main_exploiter, alphastar.league_exploiter),
]
SAMPLERS = {each.__name__: each for each in (*_ANY_GAME, opponents.rating, *_BY_WINS)}


def mixture(
    candidates: Sequence[Candidate], settings: OpponentSettings, plugins: Weights | None = None
) -> Weights:
    """Weights that sum to 1. `plugins` are those of the plugin's sampler, if that has run."""
    has_wins = all(each.win_rate is not None for each in candidates)
    has_own = any(each.own for each in candidates)
    parts = []
    for name, share in settings.shares.items():
        sampler = SAMPLERS.get(name)
        known = {c.id: plugins[c.id] for c in candidates if c.id in plugins} if plugins else {}
        if sampler is None and known:
            weights = known
        elif sampler in _ANY_GAME or (sampler and (has_wins if sampler in _BY_WINS else has_own)):
            weights = SAMPLERS[name](candidates, settings)
        else:
            weights = opponents.window(candidates, settings)
        parts.append(normalised(weights, share))
    return normalised(mixed(*parts))


def equilibrium(ids: Sequence[int], margins: Mapping[tuple[int, int], float]) -> Weights:
    """PSRO's mixture, from how far the first of a pair outscores the second. Unknown is even."""
    place = {id: n for n, id in enumerate(ids)}
    table = np.zeros((len(ids), len(ids)))
    for (first, second), margin in margins.items():
        if first in place and second in place:
            table[place[first], place[second]] = margin
    weights = nash_mixture(table - table.T)
    return {id: weight for id, weight in zip(ids, weights.tolist(), strict=True) if weight > 1e-4}
