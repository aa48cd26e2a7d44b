"""A worker plays rated rounds: to place one new snapshot, or spread over all of them."""

import math
import random

from sqlalchemy.orm import Session

from selfplay_api.services import leagues, ratings, snapshots
from selfplay_api.store.tables import JobRow
from selfplay_league.errors import BadInput
from selfplay_league.matchmaking import pairings
from selfplay_league.matchmaking.lineups import new_seed, plan_round, roles_with_partners
from selfplay_league.matchmaking.pairings import Contender
from selfplay_league.training.progress import Progress
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_ROUNDS_A_PART = 50
# A part's results come back as one JSON body. These are generous sizes, in bytes.
_RESULTS, _SCORE, _METRICS = 800_000, 30, 3000


def order(session: Session, job: JobRow) -> EvaluateOrder:
    league, spec = job.league, leagues.spec(job.league)
    rng = random.Random(f"{job.seed}:{job.saved.matches}")
    fields = {each.name: ratings.contenders(session, league, each.name) for each in spec.roles}
    name, pairs = _pairs(job, fields, rng)
    role, rounds = spec.role(name), []
    for pair in pairs:
        shared = roles_with_partners(spec, role)
        partners = {each.name: pairings.partner(fields[each.name], rng) for each in shared}
        rounds.append(plan_round(spec, role, pair, new_seed(rng), partners))
    ids = sorted({id for round in rounds for fixture in round for id in fixture.lineup})
    return EvaluateOrder(
        **leagues.for_order(league),
        role=role.name,
        budget=job.budget,
        done=job.saved,
        entrants=[snapshots.entrant(snapshots.find(session, id)) for id in ids],
        rounds=rounds,
    )


def _pairs(
    job: JobRow, fields: dict[str, list[Contender]], rng: random.Random
) -> tuple[str, list[tuple[int, int]]]:
    """The role that this part rates, and the pair in each of its rounds."""
    if job.snapshot and job.snapshot.state == "rejected":
        raise BadInput(f"{job.snapshot.name} was rejected: {job.snapshot.reason}")
    rivals = {
        role: [contender for contender in field if contender.id != job.snapshot_id]
        for role, field in fields.items()
        if job.role in ("", role)
    }
    roles = [role for role in rivals if len(rivals[role]) >= (1 if job.snapshot_id else 2)]
    if not roles:
        raise BadInput("rating needs two active snapshots; train a learner or post a checkpoint")
    # A job that names no role gives each part to the one that has the least played snapshot.
    role = min(roles, key=lambda role: min(contender.matches for contender in rivals[role]))
    wanted, done = math.ceil((job.budget.matches or 0) / 2), job.saved.matches // 2
    seat_size = _SCORE + _METRICS * bool(job.league.settings.play.metrics)
    fit = max(1, _RESULTS // (2 * leagues.spec(job.league).seats * seat_size))
    rounds = min(_ROUNDS_A_PART, fit, wanted - done, math.ceil(wanted / len(roles)))
    if job.snapshot_id:
        return role, pairings.place(job.snapshot_id, rivals[role], done, rounds, rng)
    return role, pairings.spread(rivals[role], rounds, rng)


def apply(session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated) -> Progress:
    """A worker that runs out of time plays only the first rounds."""
    played = order.rounds[: max(1, len(outcome.results) // 2)]
    ratings.record(session, job, order.role, "rated", played, outcome)
    steps = job.saved.steps + sum(result.steps for result in outcome.results)
    matches = job.saved.matches + len(outcome.results)
    return Progress(fraction=job.budget.spent(steps, matches), steps=steps, matches=matches)


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """The rounds of earlier parts stay rated."""
