"""A worker plays one match to keep it: a new one, or one on record, whose scores it confirms."""

import math

from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow, MatchRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.progress import Progress
from selfplay_league.matchmaking.lineups import Fixture, plan_round
from selfplay_league.wire.jobs import Replay, ReplayRequest
from selfplay_league.wire.work import Replayed, ReplayOrder


def order(session: Session, job: JobRow) -> ReplayOrder:
    league, request = job.league, job.request
    assert isinstance(request, ReplayRequest)
    if request.match:
        match = matches.find(session, request.match, league)
        if match.seed is None:
            raise BadInput(f"match {match.id} was imported, so there is no game to play again")
        fixture, round = Fixture(tuple(match.lineup), match.seed), match.round
        common, mode = leagues.for_order(league, round.curriculum), round.mode
    else:
        fixture = _new_fixture(session, job, request)
        common, mode = leagues.for_order(league), request.mode or league.settings.rating.mode
    seated = [snapshots.held_by(job, snapshots.find(session, id)) for id in set(fixture.lineup)]
    return ReplayOrder(**common, snapshots=seated, fixture=fixture, mode=mode, task=request.task)


def _new_fixture(session: Session, job: JobRow, request: ReplayRequest) -> Fixture:
    """The snapshots share their role's seats, and the random bot fills the other roles'."""
    league, spec = job.league, leagues.spec(job.league)
    role = spec.role(job.role)
    ids = [snapshots.named(session, league, role.name, name).id for name in request.snapshots]
    bots = {r.name: snapshots.bot(session, league, r.name, RANDOM_BOT).id for r in spec.roles}
    sharing = role.model_copy(update={"competitive": True})
    return plan_round(spec, sharing, ids, job.seed, bots)[0]


def apply(session: Session, job: JobRow, order: ReplayOrder, outcome: Replayed) -> Progress:
    assert isinstance(job.request, ReplayRequest)
    if [len(result.scores) for result in outcome.results] != [len(order.fixture.lineup)]:
        raise BadInput("the results must be those of one match, with a score for every seat")
    match = job.request.match and matches.find(session, job.request.match)
    difference = _difference(match, outcome) if match else None
    job.result = Replay(
        lineup=list(order.fixture.lineup),
        seed=order.fixture.seed,
        scores=outcome.results[0].scores,
        confirmed=not difference if match else None,
        reason=difference,
        native=outcome.native,
        film=outcome.film,
    )
    return Progress(fraction=1, steps=outcome.results[0].steps, matches=1)


def _difference(match: MatchRow, outcome: Replayed) -> str | None:
    [result] = outcome.results
    then, now = (
        {s for each in own or () for s in each.seats} for own in (match.forfeits, result.forfeits)
    )
    if then != now:
        return f"the seats {sorted(then)} forfeited then, and {sorted(now)} now"
    pairs = [
        pair
        for seat, pair in enumerate(zip(match.scores, result.scores, strict=True))
        if seat not in now
    ]
    if match.steps == result.steps and all(math.isclose(*pair) for pair in pairs):
        return None
    round = match.round
    if round.game_version != outcome.game_version:
        return f"it was played on version {round.game_version}, and now on {outcome.game_version}"
    if round.device != outcome.device:
        return (
            f"it was played on {round.device}, and now on {outcome.device}, which rounds otherwise"
        )
    return (
        "the game or a policy has chance that the seed does not decide (`selfplay check` tests "
        "the game), or a network's arithmetic, which varies in its last digits with the processor "
        "and the batch, tipped one choice"
    )


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """Nothing waits on a replay."""
