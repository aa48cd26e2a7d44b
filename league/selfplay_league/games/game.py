"""A game, opened with a league's rules."""

from contextlib import closing
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from selfplay_league.core import libraries
from selfplay_league.core.curriculum import Curriculum
from selfplay_league.core.errors import BadInput, GameFault
from selfplay_league.core.plugins import NO_PLUGIN, Plugin
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Options, RoleSpec
from selfplay_league.core.turns import random_actions
from selfplay_league.games import roles
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena

_PROBE_STEPS = 1000
_PROBE_PAYMENTS = 5


@dataclass(frozen=True)
class Game:
    spec: GameSpec
    adapter: Adapter
    play: PlaySettings
    plugin: Plugin

    def arena(self, copies: int, wants: Wants = Wants()) -> Arena:  # noqa: B008
        return self.adapter.arena(self.spec, copies, wants)


def open_game(
    name: str,
    options: Options | None = None,
    play: PlaySettings = PlaySettings(),  # noqa: B008
    plugin: Plugin = NO_PLUGIN,
    known: GameSpec | None = None,
    curriculum: Curriculum | None = None,
) -> Game:
    """With the league's `known` description, nothing is probed, and a game that differs fails."""
    library = libraries.library_of(name)
    libraries.require(library)
    open_adapter = resolve_name(libraries.LIBRARIES[library].adapter)
    adapter: Adapter = open_adapter(name.partition(":")[2], options or {}, play, plugin)
    if curriculum:
        if not adapter.curriculum:
            raise BadInput(f"{name} takes no curriculum")
        adapter.curriculum = curriculum
    play = play.model_copy(
        update={"teams": play.teams or adapter.teams, "score": play.score or adapter.score}
    )
    spec = GameSpec(
        name=name,
        version=adapter.version,
        seat_names=tuple(adapter.seats),
        roles=tuple(roles.find_roles(adapter, play, plugin, known)),
        random_opening=adapter.random_opening,
        late_rewards=adapter.late_rewards,
        embedding=adapter.curriculum.embedding if adapter.curriculum else None,
        searchable=adapter.why_unsearchable is None,
        why_unsearchable=adapter.why_unsearchable,
    )
    if play.score == "win" and len(roles.find_teams(spec.seat_names, play)) < 2:
        raise BadInput(f"play.score = 'win' needs two sides, and {name} has one; use 'return'")

    if known:
        if _shape(known) != _shape(spec):
            raise GameFault(
                f"{name} has other seats or spaces on this worker (version {spec.version}) "
                f"than when the league was made (version {known.version})"
            )
        found = known.roles
    elif roles.stated_competitive(adapter, play) is None:
        found = tuple(_probed(adapter, spec, role) for role in spec.roles)
    else:
        found = spec.roles
    return Game(spec.model_copy(update={"roles": found}), adapter, play, plugin)


def _shape(spec: GameSpec) -> list[object]:
    return [(role.name, role.seats, role.leaves, role.actions) for role in spec.roles]


def _probed(adapter: Adapter, spec: GameSpec, role: RoleSpec) -> RoleSpec:
    """Play at random, and take the role to be competitive if its rewards sum to zero.

    Doubt says no: comparing across matches is sound in any game, while comparing within one
    would find every cooperative match a tie.
    """
    if len(role.sides) < 2:
        return role
    rng = np.random.default_rng(0)
    payments = 0
    with closing(adapter.arena(spec, 1, Wants())) as arena:
        now = arena.reset([0], [0])
        for step in range(1, _PROBE_STEPS):
            actions = {}
            for each in spec.roles:
                noise = rng.random((len(each.seats), each.actions.width))
                actions[each.name] = random_actions(
                    each.actions, now.roles[each.name].legal[0], noise
                )[None]
            now = arena.step(actions)
            rewards = now.roles[role.name].reward[0]
            if abs(rewards.sum()) > 1e-4 * np.abs(rewards).sum():
                return role.model_copy(update={"competitive": False})
            payments += bool(rewards.any())
            if payments == _PROBE_PAYMENTS:
                break
            if now.over[0]:
                now = arena.reset([0], [step])
    return role.model_copy(update={"competitive": bool(payments)})
