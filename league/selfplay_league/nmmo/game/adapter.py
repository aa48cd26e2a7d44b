"""Describing a game of Neural MMO, and making arenas of it."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from importlib.metadata import version
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from selfplay_league.core.errors import BadInput
from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Actions, GameSpec, Mode, Options, Spaces
from selfplay_league.core.turns import ActionRules, Observation, Policy
from selfplay_league.games.adapter import Adapter, Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator
from selfplay_league.nmmo import briefing
from selfplay_league.nmmo.curricula.curriculum import DEFAULT_CURRICULUM, NmmoCurriculum
from selfplay_league.nmmo.forager import Forager
from selfplay_league.nmmo.game.arena import NmmoArena
from selfplay_league.nmmo.game.briefer import with_briefing
from selfplay_league.nmmo.game.dealer import Dealer
from selfplay_league.nmmo.game.rules import Rules, rules_of
from selfplay_league.nmmo.game.spaces import Codec
from selfplay_league.nmmo.game.translator import NmmoTranslator
from selfplay_league.nmmo.library import FORAGER_BOT

# The last target or item is none, and the last direction is to stay. The game takes those at any
# time, although it masks the latter.
_LAST_DOES_NOTHING = (".Target", ".InventoryItem", ".MarketItem", ".Direction")


def open_adapter(name: str, options: Options, play: PlaySettings, _: object) -> Adapter:
    if play.roles or play.teams:
        raise BadInput("Neural MMO sets its own roles and teams; see the option `teams`")
    rules = rules_of(name, options, play.held_out_maps, play.shaping)
    with blamed(f"nmmo:{name}"):
        return NmmoAdapter(rules, play)


def _action_rules(actions: Actions) -> ActionRules:
    """The game passes over an action that cannot be done, and 2023's entries relied on that."""
    idle_options = {
        choice: actions.choices[choice] - 1
        for choice, label in enumerate(actions.labels)
        if label.endswith(_LAST_DOES_NOTHING)
    }
    return ActionRules(idle_options, masks_are_advice=True)


class NmmoAdapter(Adapter):
    knows_seat = True
    competitive = True
    bots = (FORAGER_BOT,)
    score = "info:score"
    late_rewards = False
    copies = 2

    def __init__(self, rules: Rules, play: PlaySettings) -> None:
        self.rules = rules
        self._play = play
        self.version = version("nmmo")
        config = rules.config("pvp")
        self._centre = config.MAP_SIZE // 2
        self._width = config.TASK_EMBED_DIM
        self._codec = Codec.of(config)
        names = {id: f"player_{id}" for id in config.POSSIBLE_AGENTS}
        self.seats: Mapping[str, Spaces] = dict.fromkeys(names.values(), self._codec.spaces)
        teams = (config.TEAMS or {}).values()
        self.teams = tuple(tuple(names[id] for id in team) for team in teams)
        self.action_rules = _action_rules(self._codec.spaces.actions)
        self.curriculum: NmmoCurriculum | None = (
            None if rules.preset.minigame else DEFAULT_CURRICULUM
        )

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        dealer = None
        if self.curriculum:
            dealer = Dealer(
                self.curriculum, spec.name, wants, self._width, self.rules.own.task_seed
            )
        make = partial(NmmoArena, self.rules, self._codec, dealer, self._play, spec, wants)
        is_briefed = set(briefing.LEAVES) <= set(wants.leaves)
        return spread_arena(make, with_briefing(spec) if is_briefed else spec, copies, self._play)

    def check(self, spec: GameSpec) -> None:
        """nmmo's settings can only be checked by using them, and each mode has its own."""
        for mode in get_args(Mode):
            with closing(self.arena(spec, 1, Wants(mode=mode))) as arena:
                arena.reset([0], [0])

    def bot(self, name: str, arena: Arena) -> Policy:
        return Forager(self._centre)

    def observation(self, seat: int, leaves: Observation, legal: NDArray[np.bool_]) -> Any:
        return self._codec.nested(leaves, legal)

    def action(self, seat: int, action: Any) -> NDArray[np.float32]:
        return self._codec.row(action)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        return NmmoTranslator(spaces, self._codec)
