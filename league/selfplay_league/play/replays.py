"""Playing one match to keep it."""

import io
from typing import NamedTuple

from selfplay_league.core.errors import BadInput
from selfplay_league.core.spec import Mode
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.games.pictures import Pictured
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.film import Film, FilmedArena
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.seating import Roster, open_runner


class Recording(NamedTuple):
    match: PlayedMatch
    native: bytes  # in the game's own format; empty if it has none


def record_match(
    game: Game,
    roster: Roster,
    fixture: Fixture,
    mode: Mode = "pvp",
    task: str | None = None,
    film: Film | None = None,
) -> Recording:
    """With a `task`, every seat has that one. A `film` takes the match's frames."""
    if task and not game.adapter.curriculum:
        raise BadInput(f"{game.spec.name} has no tasks to choose from")
    native = io.BytesIO()
    with open_runner(game, roster, 1, Wants(mode=mode, task=task, replay=native)) as runner:
        if film and isinstance(runner.arena, Pictured):
            runner.arena = FilmedArena(runner.arena, runner.arena.picture, film)
        [match] = [match for tick in runner.play([fixture]) for match in tick.finished]
        if isinstance(runner.arena, FilmedArena):
            runner.arena.finish()
    return Recording(match, native.getvalue())
