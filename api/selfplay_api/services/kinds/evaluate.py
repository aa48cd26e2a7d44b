"""A worker plays rated rounds: to place one new snapshot, or spread over all of them."""

import math
import random

from sqlalchemy.orm import Session

from selfplay_api.services import leagues, matches, ratings, snapshots, task_results
from selfplay_api.store.tables import JobRow
from selfplay_league.errors import BadInput
from selfplay_league.games.spec import Mode, RoleSpec
from selfplay_league.matchmaking import pairings
from selfplay_league.matchmaking.lineups import new_seed, plan_round, roles_with_partners
from selfplay_league.matchmaking.pairings import Contender
from selfplay_league.training.progress import Progress
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.leagues import Purpose
from selfplay_league.wire.work import Evaluated, EvaluateOrder

_ROUNDS_A_PART = 50
# A part's results come back as one JSON body. These are generous sizes, in bytes.
_RESULTS, _SCORE, _METRICS = 800_000, 30, 3000


def order(session: Session, job: JobRow) -> EvaluateOrder:
    league, spec = job.league, leagues.spec(job.league)
    request = job.request if isinstance(job.request, EvaluateRequest) else EvaluateRequest()
    mode = request.mode or league.settings.rating.mode
    rng = random.Random(f"{job.seed}:{job.saved.matches}")
    fields = {each.name: ratings.contenders(session, league, each.name) for each in spec.roles}
    chosen = {snapshots.named(session, league, job.role, name).id for name in request.snapshots}
    candidates = {
        role: [each for each in field if not chosen or each.id in chosen]
        for role, field in fields.items()
        if job.role in ("", role)
    }
    role, groups = _groups(job, candidates, mode, rng)
    rounds = []
    for group in groups:
        shared = roles_with_partners(spec, role)
        partners = {each.name: pairings.partner(fields[each.name], rng) for each in shared}
        rounds.append(plan_round(spec, role, group, new_seed(rng), partners, mode))
    ids = sorted({id for round in rounds for fixture in round for id in fixture.lineup})
    return EvaluateOrder(
        **leagues.for_order(league),
        role=role.name,
        budget=job.budget,
        done=job.saved,
        entrants=[snapshots.entrant(snapshots.find(session, id)) for id in ids],
        rounds=rounds,
        mode=mode,
    )


def _groups(
    job: JobRow, candidates: dict[str, list[Contender]], mode: Mode, rng: random.Random
) -> tuple[RoleSpec, list[tuple[int, ...]]]:
    """The role that this part rates, and the contenders in each of its rounds."""
    settings, spec = job.league.settings, leagues.spec(job.league)
    if job.snapshot and job.snapshot.state == "rejected":
        raise BadInput(f"{job.snapshot.name} was rejected: {job.snapshot.reason}")
    rivals = {
        role: [contender for contender in field if contender.id != job.snapshot_id]
        for role, field in candidates.items()
    }
    alone = mode == "pve" != settings.rating.mode
    roles = [role for role in rivals if len(rivals[role]) >= (1 if job.snapshot_id or alone else 2)]
    if not roles:
        raise BadInput("rating needs two active snapshots; train a learner or post a checkpoint")
    # A job that names no role gives each part to the one that has the least played snapshot.
    role = spec.role(min(roles, key=lambda role: min(each.matches for each in rivals[role])))
    field = rivals[role.name]
    most = len(role.sides) if role.competitive and mode == "pvp" else 2
    size = min(settings.rating.contenders, most, len(field) + bool(job.snapshot_id))
    wanted = job.budget.matches or 0
    seat_size = _SCORE + _METRICS * bool(settings.play.metrics)
    fit = max(1, _RESULTS // (size * spec.seats * seat_size))
    left = min(wanted - job.saved.matches, wanted / len(roles))
    rounds = min(_ROUNDS_A_PART, fit, math.ceil(left / size))
    if size == 1:
        return role, [(field[0].id,)] * rounds
    if job.snapshot_id:
        pairs = pairings.place(job.snapshot_id, field, job.saved.matches // size, rounds, rng)
    else:
        pairs = pairings.spread(field, rounds, rng)
    return role, [pairings.filled(pair, field, size, rng) for pair in pairs]


def apply(session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated) -> Progress:
    """A worker that runs out of time plays only the first rounds."""
    if not outcome.tasks.keys() <= {entrant.id for entrant in order.entrants}:
        raise BadInput("the outcome reports tasks for a snapshot that was not in the order")
    played = order.rounds[: max(1, len(outcome.results) // len(order.rounds[0]))]
    purpose: Purpose = "rated" if order.mode == job.league.settings.rating.mode else "trial"
    matches.record(session, job, order, purpose, played, outcome, order.mode)
    task_results.record_evaluation(
        session, job, order.curriculum_version, order.mode, outcome.tasks
    )
    steps = job.saved.steps + sum(result.steps for result in outcome.results)
    count = job.saved.matches + len(outcome.results)
    return Progress(fraction=job.budget.spent(steps, count), steps=steps, matches=count)


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """The rounds of earlier parts stay rated."""
