"""A worker plays rated rounds: to place one new snapshot, or spread over all of them."""

import math
import random

from sqlalchemy.orm import Session

from selfplay_api.services import leagues, ratings, snapshots
from selfplay_api.store.tables import JobRow
from selfplay_league.errors import BadInput
from selfplay_league.matchmaking import pairings
from selfplay_league.matchmaking.lineups import new_seed, plan_round
from selfplay_league.training.progress import Progress
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_ROUNDS_A_PART = 50


def order(session: Session, job: JobRow) -> EvaluateOrder:
    league = job.league
    rng = random.Random(f"{job.seed}:{job.saved.matches}")
    rounds = min(_ROUNDS_A_PART, math.ceil(((job.budget.matches or 0) - job.saved.matches) / 2))
    contenders = ratings.contenders(session, league, job.role)
    others = [contender for contender in contenders if contender.id != job.snapshot_id]
    if job.snapshot and job.snapshot.state == "rejected":
        raise BadInput(f"{job.snapshot.name} was rejected: {job.snapshot.reason}")
    if len(others) < (1 if job.snapshot_id else 2):
        raise BadInput("rating needs two active snapshots; train a learner or post a checkpoint")
    if job.snapshot_id:
        pairs = pairings.place(job.snapshot_id, others, rounds, rng)
    else:
        pairs = pairings.spread(contenders, rounds, rng)
    role = leagues.spec(league).role(job.role)
    ids = sorted({id for pair in pairs for id in pair})
    return EvaluateOrder(
        game=league.game,
        options=league.options,
        entrants=[snapshots.entrant(snapshots.find(session, id)) for id in ids],
        rounds=[plan_round(role, pair, new_seed(rng)) for pair in pairs],
    )


def apply(session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated) -> Progress:
    ratings.record(session, job, "rated", order.rounds, outcome)
    steps = job.saved.steps + sum(result.steps for result in outcome.results)
    matches = job.saved.matches + len(outcome.results)
    return Progress(fraction=job.budget.spent(steps, matches), steps=steps, matches=matches)


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """The rounds of earlier parts stay rated."""
