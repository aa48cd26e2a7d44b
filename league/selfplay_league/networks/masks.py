"""Options that a network never takes, although the game allows them."""

from collections.abc import Callable
from itertools import accumulate
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.libraries import MASKS
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.turns import Observation

# For each choice, `[rows, options]`: by its label if it has one, and else by its place from 0.
LegalByChoice = dict[str | int, NDArray[np.bool_]]
# Given the leaves, `[rows, ...]`, it sets to False the options that are not to be taken.
Mask = Callable[[Observation, LegalByChoice], object]


class Masks:
    def __init__(self, architecture: Architecture, plugin: Plugin) -> None:
        actions = architecture.actions
        if not actions.choices:
            raise BadInput("network.masks rules out options, and this game's actions are numbers")
        self._masks = {name: _find(name, plugin) for name in architecture.masks}
        self._leaves = tuple(architecture.inputs)
        self._choices = actions.choices
        self._labels = actions.labels or range(len(actions.choices))
        self._starts = [0, *accumulate(actions.choices[:-1])]

    def __call__(self, observation: Observation, legal: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Where they would leave a choice no option, the game's own options stand."""
        leaves = {name: _read_only(observation[name]) for name in self._leaves}
        allowed = legal.copy()
        for name, mask in self._masks.items():
            views = np.split(allowed, self._starts[1:], axis=1)
            by_choice: LegalByChoice = dict(zip(self._labels, views, strict=True))
            with blamed(f"the mask {name!r}"):
                returned = mask(leaves, by_choice)
                is_replaced = list(map(id, by_choice.values())) != list(map(id, views))
                if returned is not None or is_replaced:
                    raise BadInput("it should change the arrays in place: legal[0][:, 3] = False")
        allowed &= legal
        has_option = np.logical_or.reduceat(allowed, self._starts, axis=1)
        return np.where(has_option.repeat(self._choices, axis=1), allowed, legal)


def _find(name: str, plugin: Plugin) -> Mask:
    """A plugin's name goes first, so that a new built-in mask changes no stored snapshot."""
    if name in MASKS and name not in plugin.names("mask"):
        mask: Mask = resolve_name(MASKS[name].masks[name])
        return mask
    return plugin.find("mask", name)


def _read_only(array: NDArray[np.generic]) -> NDArray[np.generic]:
    view = array.view()
    view.flags.writeable = False
    return view
