"""A submission's trial, as a worker holds it and as `selfplay pack` does."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from selfplay_league.checkpoints.submission import Submission
from selfplay_league.core.errors import PolicyFault
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.settings import SubmissionSettings
from selfplay_league.core.spec import RoleSpec
from selfplay_league.games.game import Game
from selfplay_league.matchmaking.lineups import TRIAL_SEED, Fixture, plan_round
from selfplay_league.play.evaluation import evaluate
from selfplay_league.play.loop import PlayedMatch
from selfplay_league.play.seating import Confined, Roster
from selfplay_league.policies.confined.activity import Activity
from selfplay_league.policies.confined.reasons import plain

_SUBMISSION = 1
_RANDOM = 2
_REASON_CHARACTERS = 800  # the end of a traceback says most, and a rejection is cut at 1,000


class Rehearsal(NamedTuple):
    matches: int  # those that it played in
    score: float  # the mean over its seats and matches
    forfeits: list[str]  # a reason for each match in which it gave up a seat
    activity: Activity


def rehearse(
    game: Game, role: RoleSpec, submission: Submission, limits: SubmissionSettings, matches: int
) -> Rehearsal:
    """The trial's round, and then more until it has played `matches`.

    Raises `BadInput` if it does not load, or forfeits the whole of the trial's round.
    """
    member = Confined(submission, role, limits)
    roster: Roster = {_SUBMISSION: member, _RANDOM: RANDOM_BOT}
    partners = {each.name: _RANDOM for each in game.spec.roles}

    def own_fixtures(seed: int) -> list[Fixture]:
        planned = plan_round(game.spec, role, [_SUBMISSION, _RANDOM], seed, partners)
        return [fixture for fixture in planned if _SUBMISSION in fixture.lineup]

    played = evaluate(game, roster, own_fixtures(TRIAL_SEED))
    check_trial(game, _SUBMISSION, played, member.activity)
    further: list[Fixture] = []
    seed = TRIAL_SEED
    while len(played) + len(further) < matches:
        seed += 1
        further += own_fixtures(seed)
    if further:
        played += evaluate(game, roster, further)
    scores = [match.scores[seat] for match in played for seat in _seats(match, _SUBMISSION)]
    forfeits = [forfeit.reason for match in played for forfeit in match.forfeits]
    return Rehearsal(len(played), fmean(scores), forfeits, member.activity)


def check_trial(game: Game, key: int, trial: Sequence[PlayedMatch], activity: Activity) -> None:
    """Raise `PolicyFault` if the submission under `key` forfeited every seat that it had."""
    forfeits = [forfeit for match in trial for forfeit in match.forfeits]
    seats_held = sum(len(_seats(match, key)) for match in trial)
    if forfeits and sum(len(forfeit.seats) for forfeit in forfeits) == seats_held:
        seat = game.spec.seat_names[forfeits[0].seats[0]]
        reason = plain(forfeits[0].reason, _REASON_CHARACTERS)
        raise PolicyFault(
            f"the submission forfeits its whole trial. It forfeits in seat {seat!r}:\n{reason}",
            key,
            activity.printed,
        )


def _seats(match: PlayedMatch, key: int) -> list[int]:
    return [seat for seat, seated in enumerate(match.fixture.lineup) if seated == key]
