"""Random play of a game that nobody has vouched for yet."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from selfplay_league.core.spec import Mode
from selfplay_league.core.turns import Policy
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.loop import MatchRunner, Tick
from selfplay_league.play.referee import NEVER_ENDS, Referee
from selfplay_league.policies.random_bot import RandomBot

# A match that outlasts either of these is worth a warning, though it may yet end.
_LONG_STEPS = 5000
_LONG_SECONDS = 3


class RandomPlay:
    def __init__(self, game: Game, warn: Callable[[str], None]) -> None:
        self.game = game
        self._warn = warn
        self._may_warn = game.play.max_steps is None
        keys = {seat: key for key, role in enumerate(game.spec.roles) for seat in role.seats}
        self._lineup = tuple(keys[seat] for seat in range(game.spec.seats))

    @contextmanager
    def runner(
        self, copies: int, fresh: bool = False, mode: Mode = "pvp", bots: Mapping[str, Policy] = {}
    ) -> Iterator[MatchRunner]:
        """Roles that have none of the `bots` play at random."""
        roles = self.game.spec.roles
        referee = Referee(self.game)
        leaves = {leaf for role in roles for leaf in role.encoding}
        policies = {key: bots.get(role.name, RandomBot()) for key, role in enumerate(roles)}
        wants = Wants(leaves=leaves, infos=referee.needs_infos, fresh=fresh, mode=mode)
        with closing(self.game.arena(copies, wants)) as arena:
            yield MatchRunner(arena, policies, referee)

    def play(self, runner: MatchRunner, seeds: Iterable[int]) -> Iterator[Tick]:
        steps = 0  # since a match last ended
        started = time.monotonic()
        for tick in runner.play(Fixture(self._lineup, seed) for seed in seeds):
            steps += 1
            if tick.finished or steps == 1:  # the first step has waited for the game to be made
                started = time.monotonic()
            if tick.finished:
                steps = 0
            elif runner.arena.copies == 1:
                self._warn_if_long(steps, time.monotonic() - started)
            yield tick

    def _warn_if_long(self, steps: int, seconds: float) -> None:
        if self._may_warn and (steps >= _LONG_STEPS or seconds >= _LONG_SECONDS):
            self._may_warn = False
            self._warn(
                f"a match has not ended after {steps:,} steps. If this game has no end, set "
                "play.max_steps in the league file, or pass --max-steps here. "
                f"Playing on, to at most {NEVER_ENDS:,} steps"
            )
