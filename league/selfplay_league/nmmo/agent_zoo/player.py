"""Playing a policy as its own pipeline would, one match at a time."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from selfplay_league.nmmo.agent_zoo import modules, teams, views, wrappers
from selfplay_league.nmmo.agent_zoo.loading import load
from selfplay_league.nmmo.neurips23.cpu import OnCpu
from selfplay_league.nmmo.neurips23.layout import side_by_side
from selfplay_league.nmmo.neurips23.player import MatchPolicy
from selfplay_league.policies.confined.arrays import Arrays
from selfplay_league.policies.confined.child.requests import Request, Role


class _Match(NamedTuple):
    policy: MatchPolicy
    wrapper: Any  # or None


class ZooPlayer:
    def __init__(self, source: str, role: Role, weights: Arrays) -> None:
        self._game = role
        self._device = OnCpu() if "cuda" in source else nullcontext()
        tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
        with self._device:
            self._view, self._policy, self._wrapper = load(source, role, tensors)
        self._matches: dict[int, _Match] = {}
        self.remembers = self._wrapper is not None

    def act(self, request: Request) -> NDArray[np.float64]:
        number = int(request.copies[0])
        if request.fresh.all() or number not in self._matches:
            self._matches[number] = self._start()
        policy, wrapper = self._matches[number]
        view = self._view
        labels = list(view.choices)
        ids = request.observation["AgentId"].tolist()

        parts = views.shown(view, self._game, request)
        if view.of_teams:
            teams.add_team_view(parts, request.observation)
            messages = teams.messages(parts, request.observation)
        if wrapper:
            wrappers.amend_observations(wrapper, ids, parts)
        with self._device:
            actions = policy.act(request.seats.tolist(), side_by_side(parts.values()))
        if view.of_teams:
            actions[:, labels.index("Comm.Token")] = messages
        if wrapper:
            wrappers.amend_actions(wrapper, ids, labels, actions)
        self.remembers |= policy.remembers
        return views.game_actions(view, self._game, actions)

    def _start(self) -> _Match:
        wrapper = None
        if self._wrapper:
            wrapper = self._wrapper(modules.Env(self._view, len(self._game.seats)))
            wrapper.reset()
        return _Match(MatchPolicy(self._policy, len(self._view.choices)), wrapper)
