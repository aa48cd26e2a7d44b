"""Describing a plugin's `BatchedGame`, and making arenas of it."""

from collections.abc import Callable
from functools import partial

from selfplay_league.core.batched_game import BatchedGame
from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import GameSpec, Spaces
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena, Step
from selfplay_league.games.batched.fresh_lanes import FreshLanes
from selfplay_league.games.batched.lanes import LaneArena, Lanes
from selfplay_league.games.batched.plugin_lanes import LanePlan, PluginLanes
from selfplay_league.games.environments.codecs import CodecAdapter, Codecs
from selfplay_league.games.environments.translator import SpaceTranslator
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator


class BatchedGameAdapter(CodecAdapter):
    def __init__(
        self,
        sample: BatchedGame,
        make: Callable[[int], BatchedGame],
        version: str,
        play: PlaySettings,
    ) -> None:
        for name in ("seats", "observation_space", "action_space"):
            if not hasattr(sample, name):
                raise BadInput(f"a BatchedGame needs the attribute `{name}`")
        seats = _seat_names(sample.seats)
        codecs = Codecs(sample.observation_space, sample.action_space)
        super().__init__(dict.fromkeys(seats, codecs), version)
        self._plan = LanePlan(make, seats, codecs, play)

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        def make(step: Step) -> Arena:
            lanes: Lanes
            if wants.fresh:
                lanes = FreshLanes(partial(PluginLanes, self._plan, 1))
            else:
                lanes = PluginLanes(self._plan, len(step.over))
            return LaneArena(lanes, spec, wants.infos, step)

        return spread_arena(make, spec, copies, self._plan.play)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        return SpaceTranslator(spaces, self._plan.codecs.action)


def _seat_names(seats: object) -> tuple[str, ...]:
    names = tuple(seats) if isinstance(seats, list | tuple) else ()
    are_texts = all(isinstance(name, str) for name in names)
    if not (names and are_texts and len(set(names)) == len(names)):
        raise BadInput(f"`seats` should be a list of different names, but is {seats!r:.60}")
    return names
