"""Playing fixtures for their scores."""

import time
from collections.abc import Callable, Sequence

from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.loop import Played, Table
from selfplay_league.play.seating import Roster, open_table


def evaluate(
    game: Game, roster: Roster, fixtures: Sequence[Fixture], copies: int = 512
) -> list[Played]:
    """The matches, in the fixtures' order."""
    with open_table(game, roster, min(len(fixtures), copies), fresh=game.play.keeps_state) as table:
        return _play(table, fixtures)


def evaluate_part(
    game: Game,
    roster: Roster,
    rounds: Sequence[Sequence[Fixture]],
    copies: int,
    seconds: float,
    go_on: Callable[[int], bool] = lambda _: True,
    clock: Callable[[], float] = time.monotonic,
) -> list[Played]:
    """The matches of as many first rounds as fit in about `seconds`, and at least of one.

    A round may take milliseconds or minutes, so they are played in growing batches. `go_on` is
    told how many matches are over after each.
    """
    started, done, size = clock(), 0, 1
    matches: list[Played] = []
    copies = min(sum(map(len, rounds)), copies)
    with open_table(game, roster, copies, fresh=game.play.keeps_state) as table:
        while size:
            matches += _play(
                table, [each for round in rounds[done : done + size] for each in round]
            )
            done, spent = done + size, max(clock() - started, 1e-9)
            fit = max(0, int((seconds - spent) * done / spent))
            size = min(8 * size, fit, len(rounds) - done) if go_on(len(matches)) else 0
    return matches


def _play(table: Table, fixtures: Sequence[Fixture]) -> list[Played]:
    matches = [match for tick in table.play(fixtures) for match in tick.finished]
    return sorted(matches, key=lambda match: match.number)
