"""Options that a network never takes, although the game allows them."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from pkgutil import resolve_name

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from selfplay_league.core.architecture import Architecture
from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.libraries import MASKS
from selfplay_league.core.plugins import Plugin
from selfplay_league.core.turns import Observation

# For each choice, `[rows, options]`: by its label if it has one, and else by its place from 0.
LegalByChoice = dict[str | int, NDArray[np.bool_]]
# Given the leaves, `[rows, ...]`, and those, it sets to False the options that are not to be taken.
Mask = Callable[..., object]


class Masks:
    def __init__(self, architecture: Architecture, plugin: Plugin) -> None:
        actions = architecture.actions
        if not actions.choices:
            raise BadInput("network.masks rules out options, and this game's actions are numbers")
        # A plugin's name goes first, so that a new built-in mask changes no stored snapshot.
        built_in = MASKS.keys() - set(plugin.names("mask"))
        self.of_plugin = [name for name in architecture.masks if name not in built_in]
        self._masks: dict[str, Mask] = {}
        for name in architecture.masks:
            if name in built_in:
                self._masks[name] = resolve_name(MASKS[name].masks[name])
            else:
                self._masks[name] = plugin.find("mask", name)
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

    def traceable(self, observation: Mapping[str, Tensor], legal: Tensor) -> Tensor:
        """The same for tensors, which built-in masks take as well as arrays."""
        own = torch.split(legal, list(self._choices), dim=1)
        by_choice = {label: each.clone() for label, each in zip(self._labels, own, strict=True)}
        for mask in self._masks.values():
            mask(observation, by_choice)
        heads = [
            allowed | (each & ~allowed.any(dim=1, keepdim=True))
            for allowed, each in zip(by_choice.values(), own, strict=True)
        ]
        return torch.cat(heads, dim=1)


def _read_only(array: NDArray[np.generic]) -> NDArray[np.generic]:
    view = array.view()
    view.flags.writeable = False
    return view
