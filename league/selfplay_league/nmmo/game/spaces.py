"""What a seat sees and does, in nmmo's form and in ours."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from nmmo.core.observation import Observation as NmmoObservation
from numpy.typing import NDArray

from selfplay_league.core.spec import Actions, Leaf, Spaces
from selfplay_league.core.turns import Observation
from selfplay_league.nmmo.columns import MASKS, table_of


class Codec:
    """Leaves and choices are in the order of their names, as in the 2023 flat observation."""

    def __init__(self, spaces: Spaces, verbs: Iterable[str], has_masks: bool) -> None:
        """`verbs` are in the order in which an action lists them."""
        self.spaces = spaces
        self._has_masks = has_masks
        leaves = spaces.leaves
        actions = spaces.actions
        self._choices = [label.partition(".")[::2] for label in actions.labels]
        self._starts = np.array([0, *accumulate(actions.choices)][:-1])
        # From these on, an option is past its table's last row, and means to do nothing.
        self._idle_from = np.array(
            [
                leaves[table].shape[0] if (table := table_of(label)) else options
                for label, options in zip(actions.labels, actions.choices, strict=True)
            ]
        )
        # By verb: its arguments, each with its column in a row of actions.
        self._verbs: dict[str, list[tuple[str, int]]] = {verb: [] for verb in verbs}
        for column, (verb, argument) in enumerate(self._choices):
            self._verbs[verb].append((argument, column))

    @classmethod
    def of(cls, config: Any) -> "Codec":
        has_masks = config.PROVIDE_ACTION_TARGETS
        config.set("PROVIDE_ACTION_TARGETS", True)
        shown = NmmoObservation(config, 0).empty_obs
        masks = shown.pop(MASKS)
        choices = sorted((verb, argument) for verb in masks for argument in masks[verb])
        leaves = {
            name: Leaf(
                shape=np.shape(value), dtype=str(getattr(value, "dtype", "int16")), kind="real"
            )
            for name, value in sorted(shown.items())
        }
        actions = Actions(
            choices=tuple(len(masks[verb][argument]) for verb, argument in choices),
            labels=tuple(".".join(choice) for choice in choices),
        )
        return cls(Spaces(leaves=leaves, encoding=tuple(leaves), actions=actions), masks, has_masks)

    def resized(self, spaces: Spaces) -> "Codec":
        """For the same game with other options, which gave it these spaces."""
        wanted = [label.partition(".")[0] for label in spaces.actions.labels]
        verbs = [verb for verb in (*self._verbs, *wanted) if verb in wanted]
        return Codec(spaces, verbs, self._has_masks)

    def write(
        self, shown: Mapping[int, Any], leaves: Observation, legal: NDArray[np.bool_]
    ) -> None:
        """Copy what nmmo shows, by seat, into one copy's arrays `[seats, ...]`."""
        for name in self.spaces.leaves:
            array = leaves[name]
            for seat, observation in shown.items():
                array[seat] = observation[name]
        self.write_masks(shown, legal)

    def write_masks(self, shown: Mapping[int, Any], legal: NDArray[np.bool_]) -> None:
        for seat, observation in shown.items():
            if self._has_masks:
                masks = observation[MASKS]
                legal[seat] = np.concatenate([masks[verb][arg] for verb, arg in self._choices])
            else:
                legal[seat] = True
        # Without the option to do nothing, a mask can be empty. nmmo then ignores the choice.
        seats, choices = np.nonzero(~np.logical_or.reduceat(legal, self._starts, axis=1))
        legal[seats, self._starts[choices]] = True

    def actions(self, rows: NDArray[Any]) -> list[dict[str, dict[str, int]]]:
        """Leaves out what does nothing, which nmmo would take time to find out."""
        indices = rows.astype(np.int64)
        are_idle = indices >= self._idle_from
        return list(map(self._action, indices.tolist(), are_idle.tolist()))

    def _action(self, row: list[int], is_idle: list[bool]) -> dict[str, dict[str, int]]:
        action = {}
        for verb, arguments in self._verbs.items():
            _, first = arguments[0]
            _, last = arguments[-1]
            if not (is_idle[first] or is_idle[last]):
                action[verb] = {argument: row[column] for argument, column in arguments}
        return action

    def nested(self, leaves: Observation, legal: NDArray[np.bool_]) -> dict[str, Any]:
        masks: dict[str, dict[str, Any]] = {verb: {} for verb in self._verbs}
        parts = np.split(legal.astype(np.int8), self._starts[1:])
        for (verb, argument), mask in zip(self._choices, parts, strict=True):
            masks[verb][argument] = mask
        return {name: leaves[name] for name in self.spaces.leaves} | {MASKS: masks}

    def row(self, action: Mapping[str, Mapping[str, int]]) -> NDArray[np.float32]:
        """What is left out takes its last option, which is to do nothing, or its first amount."""
        row = []
        options = self.spaces.actions.choices
        for (verb, argument), count in zip(self._choices, options, strict=True):
            unsaid = 0 if argument == "Price" else count - 1
            row.append(action.get(verb, {}).get(argument, unsaid))
        return np.array(row, np.float32)
