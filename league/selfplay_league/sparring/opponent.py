"""A snapshot, loaded, for someone who steps the game themselves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.plays import simulations_of
from selfplay_league.core.spec import SEAT, RoleSpec
from selfplay_league.core.turns import Policy
from selfplay_league.games.game import Game
from selfplay_league.networks.network import Network
from selfplay_league.play.seating import Member
from selfplay_league.policies.random_bot import RandomBot
from selfplay_league.policies.scripted import ScriptedBot
from selfplay_league.policies.single_turns import SingleTurns
from selfplay_league.policies.ways import network_policy


class Opponent:
    def __init__(
        self, snapshot: int, name: str, game: Game, role: RoleSpec, member: Member, seed: int
    ) -> None:
        self.snapshot = snapshot
        self.name = name
        self.role = role
        self.member = member
        self._game = game
        self._turns = SingleTurns(role, seed)
        leaves = member.architecture.inputs if isinstance(member, Network) else role.encoding
        self.leaves = [] if member == RANDOM_BOT else [leaf for leaf in leaves if leaf != SEAT]
        """The parts of the observation that it reads, as `selfplay check` names them."""

    def reset(self) -> None:
        """Before each match, if it has memory."""
        self._turns.reset()

    def act(
        self,
        observation: ArrayLike | Mapping[str, ArrayLike],
        legal: ArrayLike | None = None,
        seat: int = 0,
    ) -> Any:
        """One decision: a number if the action is one choice, and else a row.

        `observation` is its one leaf, or its leaves by name. `seat` counts the role's from 0.
        """
        role = self.role
        policy = self._policy()
        if not 0 <= seat < len(role.seats):
            raise BadInput(f"`seat` counts the role's {len(role.seats)} seats from 0, not {seat}")
        given = observation
        if not isinstance(given, Mapping):
            given = dict.fromkeys(self.leaves[:1], given)
        leaves = {}
        for name in self.leaves:
            leaf = role.leaves[name]
            try:
                leaves[name] = np.array(given[name], leaf.dtype).reshape(leaf.shape)
            except (KeyError, ValueError):
                raise BadInput(f"{self.name} needs the observation's leaf {name} {leaf}") from None
        options = sum(role.actions.choices)
        flags = np.array(np.ones(options) if legal is None else legal, np.bool_).reshape(-1)
        if len(flags) != options:
            raise BadInput(f"`legal` is a mask of {options} flags, but has {len(flags)}")
        chosen = self._turns.act(policy, leaves, flags, role.seats[seat], seat)
        row = chosen if role.actions.ranges else chosen.astype(np.int64)
        return row.item() if role.actions.is_one_choice else row

    def _policy(self) -> Policy:
        if isinstance(self.member, Network) and not simulations_of(self.member.plays):
            return network_policy(self.member)
        if self.member == RANDOM_BOT:
            return RandomBot()
        if isinstance(self.member, str) and not self._game.adapter.has_bot(self.member):
            return ScriptedBot(self._game, self._game.plugin.find("bot", self.member))
        raise BadInput(f"{self.name} needs the league's own copy of the game; use `environment()`")
