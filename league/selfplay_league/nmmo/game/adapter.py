"""Describing a game of Neural MMO, and making arenas of it."""

from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.names import FORAGER_BOT
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Options, Spaces
from selfplay_league.core.turns import Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.processes import spread_arena
from selfplay_league.nmmo.curricula.built_in import DEFAULT_CURRICULUM, HELD_OUT
from selfplay_league.nmmo.forager import Forager
from selfplay_league.nmmo.game.arena import NmmoArena
from selfplay_league.nmmo.game.dealer import Dealer
from selfplay_league.nmmo.game.rules import Rules, rules_of
from selfplay_league.nmmo.game.spaces import Codec


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    if play.roles or play.teams:
        raise BadInput("Neural MMO sets its own roles and teams; see the option `teams`")
    rules = rules_of(name, options)
    with blamed(f"nmmo:{name}"):
        return NmmoAdapter(rules, play)


class NmmoAdapter(Adapter):
    knows_seat = True
    competitive = True
    bots = (FORAGER_BOT,)
    score = "info:score"
    late_rewards = False
    copies = 2

    def __init__(self, rules: Rules, play: PlaySettings) -> None:
        self.rules, self._play, self.version = rules, play, version("nmmo")
        config = rules.config("pvp")
        self._centre, self._width = config.MAP_SIZE // 2, config.TASK_EMBED_DIM
        self._codec = Codec(config)
        names = {id: f"player_{id}" for id in config.POSSIBLE_AGENTS}
        self.seats: Mapping[str, Spaces] = dict.fromkeys(names.values(), self._codec.spaces)
        self.teams = tuple(tuple(map(names.__getitem__, t)) for t in (config.TEAMS or {}).values())
        self.curriculum = None if rules.preset.minigame else DEFAULT_CURRICULUM

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        dealer = None
        if self.curriculum:
            dealer = Dealer(self.curriculum, HELD_OUT[spec.name], wants, self._width)
        make = partial(NmmoArena, self.rules, self._codec, dealer, self._play, spec, wants)
        return spread_arena(make, spec, copies, self._play)

    def bot(self, name: str, arena: Arena) -> Policy:
        return Forager(self._centre)

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._codec.nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._codec.row(action)
