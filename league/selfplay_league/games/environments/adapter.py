"""Describing an environment, and making arenas of it."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from selfplay_league.core.faults import blamed
from selfplay_league.core.settings import PlaySettings
from selfplay_league.core.spec import Actions, GameSpec, Spaces
from selfplay_league.games.adapter import Wants
from selfplay_league.games.arena import Arena
from selfplay_league.games.environments.arena import EnvironmentArena, EnvironmentPlan
from selfplay_league.games.environments.codecs import CodecAdapter, Codecs
from selfplay_league.games.environments.driver import Driver, close_env
from selfplay_league.games.environments.observations import MASK
from selfplay_league.games.environments.translator import MASK_IN_INFO, SpaceTranslator, Wrapped
from selfplay_league.games.processes import spread_arena
from selfplay_league.games.translator import Translator


class EnvironmentAdapter(CodecAdapter):
    def __init__(self, make: Callable[[], Driver], version: str, play: PlaySettings) -> None:
        with blamed("making the game", play.step_seconds):
            driver = make()
            close_env(driver.env)
        codecs = {}
        for agent, spaces in driver.spaces.items():
            with blamed(f"seat {str(agent)!r}"):
                codecs[agent] = Codecs(*spaces)
        super().__init__({str(agent): own for agent, own in codecs.items()}, version)
        self._plan = EnvironmentPlan(make, codecs, play)
        self._wrap = driver.wrap if isinstance(driver, Wrapped) else None

    def arena(self, spec: GameSpec, copies: int, wants: Wants) -> Arena:
        make = partial(EnvironmentArena, self._plan, spec, wants)
        return spread_arena(make, spec, copies, self._plan.play)

    def translator(self, seat: int, spaces: Spaces) -> Translator:
        codec = self._codecs[seat].action
        mask_source = MASK_IN_INFO if codec.actions in self._masked_in_infos else None
        translator = SpaceTranslator(spaces, codec, mask_source)
        return self._wrap(translator) if self._wrap else translator

    @cached_property
    def _masked_in_infos(self) -> list[Actions]:
        """The actions of those seats whose first info has a mask."""
        with blamed("the game, at reset", self._plan.play.step_seconds):
            driver = self._plan.make()
            infos = driver.reset(0).infos
            close_env(driver.env)
        return [
            codecs.action.actions
            for agent, codecs in self._plan.codecs.items()
            if isinstance(info := infos.get(agent), Mapping) and info.get(MASK) is not None
        ]
