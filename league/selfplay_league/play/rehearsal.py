"""Playing a submission as a league would, to see that it stands alone."""

from statistics import fmean
from typing import NamedTuple

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.adapter import Wants
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.play.seating import Confined, Roster, open_runner

_SUBMISSION = 1
_RANDOM = 2


class Rehearsal(NamedTuple):
    decisions: int
    score: float  # the mean over its seats and matches


def rehearse(
    game: Game, role: RoleSpec, submission: Submission, limits: SubmissionSettings, matches: int
) -> Rehearsal:
    """It takes each side in turn, among random bots. A forfeit is raised as `BadInput`."""
    sides = [role.sides[number % len(role.sides)] for number in range(matches)]
    seats = range(game.spec.seats)
    fixtures = [
        Fixture(tuple(_SUBMISSION if seat in side else _RANDOM for seat in seats), seed)
        for seed, side in enumerate(sides)
    ]
    roster: Roster = {_SUBMISSION: Confined(submission, role, limits), _RANDOM: RANDOM_BOT}
    decisions = 0
    scores = []
    with open_runner(game, roster, 1, Wants(fresh=game.play.keeps_state)) as runner:
        for tick in runner.play(fixtures):
            for key, turn, choice in tick.moves:
                for row, reason in choice.forfeits.items():
                    seat = game.spec.seat_names[turn.seats[row]]
                    raise BadInput(f"the submission forfeits in seat {seat!r}:\n{reason}")
                if key == _SUBMISSION:
                    decisions += len(turn.seats)
            for match in tick.finished:
                scores += [match.scores[seat] for seat in sides[match.number]]
    return Rehearsal(decisions, fmean(scores))
