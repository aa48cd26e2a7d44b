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

_SUBMISSION, _RANDOM = 1, 2


class Rehearsal(NamedTuple):
    decisions: int
    score: float  # the mean over its seats and matches


def rehearse(
    game: Game, role: RoleSpec, submission: Submission, limits: SubmissionSettings, matches: int
) -> Rehearsal:
    """It takes each side in turn, among random bots. A forfeit is raised as `BadInput`."""
    sides = [role.sides[number % len(role.sides)] for number in range(matches)]
    fixtures = [
        Fixture(tuple(_SUBMISSION if s in side else _RANDOM for s in range(game.spec.seats)), seed)
        for seed, side in enumerate(sides)
    ]
    roster: Roster = {_SUBMISSION: Confined(submission, role, limits), _RANDOM: RANDOM_BOT}
    decisions, scores = 0, []
    with open_runner(game, roster, 1, Wants(fresh=game.play.keeps_state)) as runner:
        for tick in runner.play(fixtures):
            for key, turn, choice in tick.moves:
                for row, reason in choice.forfeits.items():
                    seat = game.spec.seat_names[turn.seats[row]]
                    raise BadInput(f"the submission forfeits in seat {seat!r}:\n{reason}")
                decisions += len(turn.seats) * (key == _SUBMISSION)
            scores += [m.scores[seat] for m in tick.finished for seat in sides[m.number]]
    return Rehearsal(decisions, fmean(scores))
