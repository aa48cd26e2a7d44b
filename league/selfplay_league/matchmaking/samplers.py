"""A learner's whole mixture of opponents, from the samplers that its settings name."""

from collections.abc import Mapping, Sequence

from selfplay_league.core.settings import OpponentSettings
from selfplay_league.matchmaking import alphastar, opponents
from selfplay_league.matchmaking.opponents import Candidate, Sampler, Weights, mixed, normalised

_BY_AGE: list[Sampler] = [opponents.latest, opponents.window, opponents.uniform]
_BY_WINS: list[Sampler] = [
    opponents.prioritised,
    opponents.quality,
    opponents.nash,
    alphastar.main,
    alphastar.main_exploiter,
    alphastar.league_exploiter,
]
SAMPLERS = {each.__name__: each for each in (*_BY_AGE, opponents.rating, *_BY_WINS)}


def plugin_sampler(settings: OpponentSettings) -> str | None:
    """The name of the one sampler that is not built in, if the settings have one."""
    return next((name for name in settings.shares if name not in SAMPLERS), None)


def mixture(
    candidates: Sequence[Candidate],
    settings: OpponentSettings,
    plugin_weights: Mapping[int, float] = {},
) -> Weights:
    """Weights that sum to 1. A sampler that has nothing to go by gives way to `window`.

    Only workers have a plugin's code, so its sampler comes as the weights that it gave.
    """
    parts = []
    for name, share in settings.shares.items():
        weights = _weights(name, candidates, settings, plugin_weights)
        parts.append(normalised(weights or opponents.window(candidates, settings), share))
    return normalised(mixed(*parts))


def _weights(
    name: str,
    candidates: Sequence[Candidate],
    settings: OpponentSettings,
    plugin_weights: Mapping[int, float],
) -> Weights | None:
    if name not in SAMPLERS:
        return {
            each.id: plugin_weights[each.id] for each in candidates if each.id in plugin_weights
        }
    sampler = SAMPLERS[name]
    if sampler in _BY_WINS and any(each.win_rate is None for each in candidates):
        return None
    if sampler is opponents.rating and not any(each.own for each in candidates):
        return None
    return sampler(candidates, settings)
