"""Playing fixtures for their scores."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from selfplay_league.core.spec import Mode
from selfplay_league.core.task_results import TaskReport, Try
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.loop import MatchRunner, PlayedMatch
from selfplay_league.play.seating import Roster, open_runner
from selfplay_league.policies.timed import SecondsTaken


def evaluate(
    game: Game,
    roster: Roster,
    fixtures: Sequence[Fixture],
    copies: int | None = None,
    mode: Mode = "pvp",
) -> list[PlayedMatch]:
    """The matches, in the fixtures' order."""
    copies = min(len(fixtures), copies or game.adapter.copies)
    with open_runner(game, roster, copies, Wants(fresh=game.play.keeps_state, mode=mode)) as runner:
        return _play(runner, fixtures)


def evaluate_part(
    game: Game,
    roster: Roster,
    rounds: Sequence[Sequence[Fixture]],
    copies: int,
    seconds: float,
    go_on: Callable[[int], bool] = lambda _: True,
    clock: Callable[[], float] = time.monotonic,
    mode: Mode = "pvp",
    network_seconds: SecondsTaken | None = None,
) -> list[PlayedMatch]:
    """The matches of as many first rounds as fit in about `seconds`, and at least of one.

    A round may take milliseconds or minutes, so they are played in growing batches. `go_on` is
    told how many matches are over after each.
    """
    started = clock()
    matches: list[PlayedMatch] = []
    rounds_done = 0
    batch = 1
    copies = min(sum(map(len, rounds)), copies)
    wants = Wants(fresh=game.play.keeps_state, mode=mode)
    with open_runner(game, roster, copies, wants, network_seconds=network_seconds) as runner:
        while batch:
            due = rounds[rounds_done : rounds_done + batch]
            matches += _play(runner, [fixture for round in due for fixture in round])
            rounds_done += batch
            elapsed = max(clock() - started, 1e-9)
            if not go_on(len(matches)):
                break
            rounds_that_fit = max(0, int((seconds - elapsed) * rounds_done / elapsed))
            batch = min(8 * batch, rounds_that_fit, len(rounds) - rounds_done)
    return matches


def task_reports(matches: Sequence[PlayedMatch]) -> dict[int, TaskReport]:
    """By policy. Empty in a game without tasks. A seat that forfeits loses its progress."""
    tries: dict[int, list[Try]] = defaultdict(list)
    for match in matches:
        forfeited = {seat for forfeit in match.forfeits for seat in forfeit.seats}
        for seat, tried in enumerate(match.tries):
            counted = tried._replace(progress=0.0, completed=False) if seat in forfeited else tried
            tries[match.fixture.lineup[seat]].append(counted)
    return {policy: TaskReport.of(own) for policy, own in tries.items()}


def _play(runner: MatchRunner, fixtures: Sequence[Fixture]) -> list[PlayedMatch]:
    matches = [match for tick in runner.play(fixtures) for match in tick.finished]
    return sorted(matches, key=lambda match: match.number)
