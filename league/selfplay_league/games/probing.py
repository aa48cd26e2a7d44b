"""Finding out from random play whether seats compete or cooperate, where a game does not say."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, RoleSpec
from selfplay_league.core.turns import random_actions
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.roles import stated_competitive

_STEPS = 1000
_PAYMENTS = 5


def probed(adapter: Adapter, spec: GameSpec, play: PlaySettings) -> GameSpec:
    stated = stated_competitive(adapter, play)
    if stated is None:
        found = tuple(_with_competition(adapter, spec, role) for role in spec.roles)
        spec = spec.model_copy(update={"roles": found})
    competitive = stated or any(role.competitive for role in spec.roles)
    if len(spec.roles) > 1 and not competitive:
        spec = spec.model_copy(update={"roles_cooperate": _pays_all_alike(adapter, spec)})
    return spec


def _with_competition(adapter: Adapter, spec: GameSpec, role: RoleSpec) -> RoleSpec:
    """Take the role to be competitive if its rewards sum to zero.

    Doubt says no: comparing across matches is sound in any game, while comparing within one
    would find every cooperative match a tie.
    """
    if len(role.sides) < 2:
        return role
    payments = 0
    for by_seat in _random_rewards(adapter, spec):
        rewards = by_seat[list(role.seats)]
        if abs(rewards.sum()) > 1e-4 * np.abs(rewards).sum():
            return role.model_copy(update={"competitive": False})
        payments += bool(rewards.any())
        if payments == _PAYMENTS:
            break
    return role.model_copy(update={"competitive": bool(payments)})


def _pays_all_alike(adapter: Adapter, spec: GameSpec) -> bool:
    payments = 0
    for rewards in _random_rewards(adapter, spec):
        if (rewards != rewards[0]).any():
            return False
        payments += bool(rewards.any())
        if payments == _PAYMENTS:
            break
    return bool(payments)


def _random_rewards(adapter: Adapter, spec: GameSpec) -> Iterator[NDArray[np.float32]]:
    """Every seat's reward in each step."""
    rng = np.random.default_rng(0)
    with closing(adapter.arena(spec, 1, Wants())) as arena:
        now = arena.reset([0], [0])
        for step in range(1, _STEPS):
            actions = {}
            for role in spec.roles:
                noise = rng.random((len(role.seats), role.actions.width))
                legal = now.roles[role.name].legal[0]
                actions[role.name] = random_actions(role.actions, legal, noise)[None]
            now = arena.step(actions)
            rewards = np.zeros(spec.seats, np.float32)
            for role in spec.roles:
                rewards[list(role.seats)] = now.roles[role.name].reward[0]
            yield rewards
            if now.over[0]:
                now = arena.reset([0], [step])
