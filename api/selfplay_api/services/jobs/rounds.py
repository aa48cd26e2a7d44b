"""Ordering a part's rounds, whoever contends in them."""

import random
from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.rating import ratings
from selfplay_api.store.tables import JobRow, LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.progress import Budget, Progress
from selfplay_league.core.spec import Mode, RoleSpec
from selfplay_league.matchmaking import schedule
from selfplay_league.matchmaking.lineups import Fixture, new_seed, plan_round, roles_with_partners
from selfplay_league.wire.work import Evaluated, EvaluateOrder, SnapshotRef

_ROUNDS_A_PART = 50
_MOST_ROUNDS = 1000
_MOST_SEATED = 200
# A part's results come back as one JSON body. These are generous sizes.
_BODY_BYTES = 800_000
_MATCH_BYTES = 80
_SCORE_BYTES = 30
_METRICS_BYTES = 3000
_FORFEIT_BYTES = 4000
_TASK_BYTES = 700


def most_in_a_part(
    league: LeagueRow, size: int, most: int = _ROUNDS_A_PART, with_round_tasks: bool = False
) -> int:
    """The most rounds, of `size` contenders each, whose results fit in one body."""
    seat_bytes = _SCORE_BYTES
    if league.settings.play.metrics:
        seat_bytes += _METRICS_BYTES
    if with_round_tasks:
        seat_bytes += _TASK_BYTES
    match_bytes = _MATCH_BYTES + leagues.spec(league).seats * seat_bytes
    if league.settings.submissions.source:
        match_bytes += size * _FORFEIT_BYTES
    return max(1, min(most, _BODY_BYTES // (size * match_bytes)))


def most_in_a_rated_part(league: LeagueRow, size: int, matches_done: int, field: int) -> int:
    """A part is planned from the ratings before it. It grows with the evidence, since each costs
    the server and its worker a fixed time, and a large one plays in larger batches."""
    most = min(max(_ROUNDS_A_PART, matches_done // size), _MOST_ROUNDS)
    # In a large field it would only seat more snapshots, which its worker must load, and planning
    # and storing it would hold up the leaderboard's readers.
    if field > _MOST_SEATED:
        most = min(most, _MOST_SEATED // size)
    return most_in_a_part(league, size, most)


def part_rng(job: JobRow) -> random.Random:
    """The same for every attempt at a part."""
    return random.Random(f"{job.seed}:{job.saved.matches}")


def order(
    session: Session,
    job: JobRow,
    budget: Budget,
    role: RoleSpec,
    groups: Iterable[Sequence[int]],
    mode: Mode,
    rng: random.Random,
) -> EvaluateOrder:
    """A round for each group of contenders, with partners where the game needs them."""
    league = job.league
    spec = leagues.spec(league)
    fields = {
        each.name: ratings.contenders(session, league, each.name)
        for each in roles_with_partners(spec, role)
    }
    rounds = []
    for group in groups:
        partners = {name: schedule.partner(field, rng) for name, field in fields.items()}
        rounds.append(plan_round(spec, role, group, new_seed(rng), partners, mode))
    ids = {id for round in rounds for fixture in round for id in fixture.lineup}
    seated = select(SnapshotRow.id, SnapshotRow.name, PlayerRow.role, SnapshotRow.digest)
    seated = seated.join(SnapshotRow.player).where(SnapshotRow.id.in_(ids)).order_by(SnapshotRow.id)
    return EvaluateOrder(
        **leagues.for_order(league),
        role=role.name,
        budget=budget,
        done=job.saved,
        snapshots=[SnapshotRef(**row._asdict()) for row in session.execute(seated)],
        rounds=rounds,
        mode=mode,
    )


def check_reports(order: EvaluateOrder, outcome: Evaluated) -> None:
    seated = {each.id for each in order.snapshots}
    if not outcome.tasks.keys() <= seated:
        raise BadInput("the outcome reports tasks for a snapshot that was not in the order")
    if not outcome.sources.keys() <= seated:
        raise BadInput("the outcome reports on source that was not in the order")


def played(order: EvaluateOrder, outcome: Evaluated) -> list[list[Fixture]]:
    """A worker that runs out of time plays only the first rounds."""
    return order.rounds[: max(1, len(outcome.results) // len(order.rounds[0]))]


def progress(order: EvaluateOrder, outcome: Evaluated) -> Progress:
    steps = order.done.steps + sum(result.steps for result in outcome.results)
    count = order.done.matches + len(outcome.results)
    return Progress(fraction=order.budget.spent(steps, count), steps=steps, matches=count)
