"""A worker trains a learner for one part, saves it, and takes a snapshot when one is due."""

import random

from sqlalchemy.orm import Session

from selfplay_api.services import files, leagues, metrics, snapshots, task_results
from selfplay_api.store.tables import JobRow, SnapshotRow
from selfplay_league.errors import BadInput
from selfplay_league.matchmaking.lineups import new_seed
from selfplay_league.matchmaking.opponents import draw_opponents
from selfplay_league.names import RANDOM_BOT
from selfplay_league.training.progress import Progress
from selfplay_league.wire.work import Trained, TrainOrder


def order(session: Session, job: JobRow) -> TrainOrder:
    league, player, settings = job.league, job.player, job.league.settings
    assert player is not None
    rng = random.Random(f"{job.seed}:{player.steps}")
    opponents: list[SnapshotRow] = []
    for role in leagues.spec(league).roles:
        if role.name != job.role:
            menagerie = snapshots.of_learners(session, league, role.name)
        elif len(role.sides) > 1 and settings.opponents.mirror < 1:
            menagerie = snapshots.active(session, player)
        else:
            continue
        # Until a role has a snapshot, the random bot stands in for an untrained one.
        drawn = draw_opponents(menagerie, settings.opponents, rng)
        opponents += drawn or [snapshots.bot(session, league, role.name, RANDOM_BOT)]
    every = settings.training.snapshot_every
    return TrainOrder(
        **leagues.for_order(league),
        role=job.role,
        budget=job.budget,
        done=job.saved,
        seed=new_seed(rng),
        learner=player.learner,
        opponents=[snapshots.entrant(opponent) for opponent in opponents],
        snapshot_in=every - player.steps % every,
    )


def apply(session: Session, job: JobRow, order: TrainOrder, outcome: Trained) -> Progress:
    player = job.player
    assert player is not None
    if not {used.snapshot for used in outcome.usage} <= {entrant.id for entrant in order.opponents}:
        raise BadInput("the outcome reports seats for a snapshot that was not in the order")
    for used in outcome.usage:
        opponent = snapshots.find(session, used.snapshot)
        opponent.frozen_seats += used.seats
        opponent.frozen_steps += used.steps
    files.touch(session, player.learner)  # a backup under way may still want the last save
    player.learner = outcome.learner
    start = player.steps
    player.steps += outcome.progress.steps - job.saved.steps
    if outcome.checkpoint:
        job.snapshot = snapshots.add(
            session, job.league, player, digest=outcome.checkpoint, steps=player.steps
        )
        snapshots.activate(session, job.snapshot)
    taken = job.snapshot.id if outcome.checkpoint and job.snapshot else None
    metrics.record(session, job, start, outcome.measurements, taken)
    task_results.record_training(session, job, order.curriculum_version, outcome.tasks)
    return outcome.progress


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    """The learner keeps its last save, and its next job goes on from there."""
