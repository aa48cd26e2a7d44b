"""Playing a competition entry, one match at a time."""

import copy
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from selfplay_league.nmmo.neurips23 import layout, modules
from selfplay_league.nmmo.neurips23.cpu import OnCpu
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Request, Role, as_rows
from selfplay_league.policies.confined.child.source import Unfit, find_maker

_DEEPEST = 4


class CompetitionPlayer:
    def __init__(self, source: str, role: Role, weights: Arrays) -> None:
        modules.install(role)
        self._device = OnCpu() if "cuda" in source else nullcontext()
        with self._device:
            self._policy = checked_sampler(find_maker(source)())
        self._policy.load_state_dict(
            {name: torch.from_numpy(array) for name, array in weights.items()}
        )
        self._policy.eval()
        self._matches: dict[int, MatchPolicy] = {}
        self.remembers = False

    def act(self, request: Request) -> NDArray[np.float64]:
        number = int(request.copies[0])
        if request.fresh.all() or number not in self._matches:
            self._matches[number] = MatchPolicy(self._policy, request.noise.shape[1])
        with self._device:
            actions = self._matches[number].act(request.seats.tolist(), layout.flatten(request))
        self.remembers |= self._matches[number].remembers
        return actions


def checked_sampler(made: object) -> nn.Module:
    if not (isinstance(made, nn.Module) and hasattr(made, "get_action_and_value")):
        raise Unfit(
            "`make_policy()` should return the network inside `cleanrl.Policy` or "
            f"`cleanrl.RecurrentPolicy`, not a bare {type(made).__name__}"
        )
    return made


class MatchPolicy:
    """The competition showed a policy every seat on every tick, each in its own row, and zeros
    for the dead. Some entries count on that, and keep state by row in their own attributes.

    So each match has its own copy of the module, which shares the weights. The dead are left out
    unless a step is seen to change that copy.
    """

    def __init__(self, policy: Any, heads: int) -> None:
        self._policy = copy.deepcopy(policy, {id(each): each for each in policy.parameters()})
        self._heads = heads
        self._recurrent = hasattr(policy, "lstm")
        self._places: dict[int, int] = {}  # each seat's row
        self._states: dict[int, list[Tensor]] = {}  # by seat
        self._padded = False

    @property
    def remembers(self) -> bool:
        return self._recurrent or self._padded

    def act(self, seats: list[int], flat: Tensor) -> NDArray[np.float64]:
        places = [self._places.setdefault(seat, len(self._places)) for seat in seats]
        if self._padded:
            everyone = flat.new_zeros(len(self._places), flat.shape[1])
            everyone[places] = flat
            return self._step(list(self._places), everyone)[places]
        # Holding what it had keeps a new object from taking an old one's id.
        held = list(_attribute_values(self._policy))
        before = list(map(_fingerprint, held))
        actions = self._step(seats, flat)
        self._padded = before != list(map(_fingerprint, _attribute_values(self._policy)))
        return actions

    def _step(self, seats: list[int], flat: Tensor) -> NDArray[np.float64]:
        shape = (len(seats), self._heads)
        if not self._recurrent:
            return as_rows(self._policy.get_action_and_value(flat)[0], shape)
        cell = self._policy.lstm
        zeros = [torch.zeros(cell.num_layers, cell.hidden_size)] * 2
        halves = zip(*(self._states.get(seat, zeros) for seat in seats), strict=True)
        state = tuple(torch.stack(half, dim=1) for half in halves)
        actions, *_, state = self._policy.get_action_and_value(flat, state=state)
        for row, seat in enumerate(seats):
            self._states[seat] = [half[:, row].clone() for half in state]
        return as_rows(actions, shape)


def _attribute_values(policy: nn.Module) -> Iterator[object]:
    """Everything in the attributes of its modules, through plain containers."""

    def within(value: object, depth: int) -> Iterator[object]:
        yield value
        if depth < _DEEPEST and isinstance(value, dict | list | tuple):
            parts = value.values() if isinstance(value, dict) else value
            for part in parts:
                yield from within(part, depth + 1)

    for module in policy.modules():
        yield from within(vars(module), 0)


def _fingerprint(value: object) -> object:
    """Differs once the value is replaced or written to."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return id(value), value._version if isinstance(value, Tensor) else None
