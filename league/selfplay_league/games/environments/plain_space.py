"""The simplest Gymnasium space for some actions."""

from typing import Any

import numpy as np

from selfplay_league.core.spec import Actions


def plain_space(actions: Actions) -> Any:
    """None if they mix choices and numbers, which only a nested space can hold."""
    from gymnasium import spaces  # slow to import, and the arenas of other libraries do without

    if actions.choices and actions.ranges:
        return None
    if len(actions.choices) == 1:
        return spaces.Discrete(actions.choices[0])
    if actions.choices:
        return spaces.MultiDiscrete(list(actions.choices))
    low = [-np.inf if each is None else each for each, _ in actions.ranges]
    high = [np.inf if each is None else each for _, each in actions.ranges]
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
