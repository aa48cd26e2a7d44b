"""A worker plays rated rounds: to place one new snapshot, or where they teach most."""

import math
import random
from collections import Counter

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import rounds
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches, ratings
from selfplay_api.services.training import task_results
from selfplay_api.store.tables import JobRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Progress
from selfplay_league.core.spec import Mode, RoleSpec
from selfplay_league.matchmaking import schedule
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.wire.jobs import EvaluateRequest
from selfplay_league.wire.leagues import Purpose
from selfplay_league.wire.work import Evaluated, EvaluateOrder


def order(session: Session, job: JobRow) -> EvaluateOrder:
    league, rng = job.league, rounds.chance(job)
    if job.snapshot and job.snapshot.state == "rejected":
        raise BadInput(f"{job.snapshot.name} was rejected: {job.snapshot.reason}")
    request = job.request if isinstance(job.request, EvaluateRequest) else EvaluateRequest()
    mode = request.mode or league.settings.rating.mode
    chosen = {snapshots.named(session, league, job.role, name).id for name in request.snapshots}
    fields = {
        role.name: [
            each
            for each in ratings.contenders(session, league, role.name)
            if not chosen or each.id in chosen
        ]
        for role in leagues.spec(league).roles
        if job.role in ("", role.name)
    }
    role, groups = _groups(job, fields, mode, rng)
    order = rounds.order(session, job, role, groups, mode, rng)
    job.pending = Counter(
        id
        for round in order.rounds
        for fixture in round
        for id in {fixture.lineup[seat] for seat in fixture.rated}
    )
    return order


def _groups(
    job: JobRow, fields: dict[str, list[Contender]], mode: Mode, rng: random.Random
) -> tuple[RoleSpec, list[tuple[int, ...]]]:
    """The role that this part rates, and the contenders in each of its rounds."""
    rating = job.league.settings.rating
    # Matches that will not be rated need no rival, if they are played apart.
    fewest = 1 if mode == "pve" and rating.mode != "pve" else 2
    roles = [role for role in fields if len(fields[role]) >= fewest]
    if not roles:
        raise BadInput("rating needs two active snapshots; train a learner or post a checkpoint")
    # A job that names no role gives each part to the one that has the least played snapshot.
    name = min(roles, key=lambda role: min(each.matches for each in fields[role]))
    role, field = leagues.spec(job.league).role(name), fields[name]
    sides = len(role.sides) if role.competitive and mode == "pvp" else 2
    size = min(rating.contenders, sides, len(field))
    wanted = job.budget.matches or 0
    left = min(wanted - job.saved.matches, wanted / len(roles))
    most = rounds.most_in_a_rated_part(job.league, size, job.saved.matches, len(field))
    count = min(most, math.ceil(left / size))
    if size == 1:
        return role, [(field[0].id,)] * count
    if job.snapshot_id:
        done = job.saved.matches // size
        return role, schedule.place(job.snapshot_id, field, done, count, size, rng)
    return role, schedule.spread(field, count, size, rng)


def apply(session: Session, job: JobRow, order: EvaluateOrder, outcome: Evaluated) -> Progress:
    if not outcome.tasks.keys() <= {each.id for each in order.snapshots}:
        raise BadInput("the outcome reports tasks for a snapshot that was not in the order")
    purpose: Purpose = "rated" if order.mode == job.league.settings.rating.mode else "trial"
    matches.record(session, job, order, purpose, rounds.played(order, outcome), outcome, order.mode)
    version = order.curriculum_version
    task_results.record_evaluation(session, job, version, order.mode, outcome.tasks)
    return rounds.progress(job, outcome)


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """The rounds of earlier parts stay rated."""
