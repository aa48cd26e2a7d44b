"""A learner's life: its start, its saves, its snapshots and its resets."""

import random

from sqlalchemy.orm import Session

from selfplay_api.services.jobs import generations, queueing, stages
from selfplay_api.services.jobs.kinds import gate
from selfplay_api.services.leagues import activation, leagues, snapshots
from selfplay_api.services.operations import files
from selfplay_api.services.training import menagerie, task_results
from selfplay_api.store.tables import FrozenUseRow, JobRow, PlayerRow, SnapshotRow
from selfplay_league.core.errors import BadInput
from selfplay_league.core.settings import TrainingSettings
from selfplay_league.wire.work import Trained, TrainOrder

_WIN_RATE_CHECKS = 4  # between the earliest snapshot and the forced one


def start_from(player: PlayerRow, start: SnapshotRow) -> None:
    """Have a new learner begin with this snapshot's network."""
    if player.steps:
        raise BadInput(
            f"{player.name} has trained already; name a new player to start from {start.name}"
        )
    reason = "it is a bot" if start.player.kind == "bot" else start.why_untrainable
    if reason:
        raise BadInput(f"a learner cannot start from {start.name}: {reason}")
    snapshots.check_playable(start)
    player.start_id = player.parent_id = start.id


def resume_from(session: Session, job: JobRow, player: PlayerRow) -> tuple[str | None, str | None]:
    """The digest of its save, or else that of the checkpoint that it starts from, if any.

    If the save is damaged, it goes on from its nearest ancestor that is whole. With no such
    ancestor it keeps to the save, and the job waits for that.
    """
    if not player.learner:
        start = session.get(SnapshotRow, player.start_id) if player.start_id else None
        return None, start.digest if start else None
    if damage := files.damaged(session, [player.learner]).get(player.learner):
        id = player.parent_id
        while id:
            ancestor = snapshots.find(session, id)
            if ancestor.keeps_files and not ancestor.damage:
                queueing.note(
                    job,
                    f"the last save of {player.name} {damage}, so it goes on from the weights of "
                    f"{ancestor.name}, with a new optimiser",
                )
                return None, ancestor.digest
            id = ancestor.parent_id
    return player.learner, None


def save(session: Session, job: JobRow, order: TrainOrder, outcome: Trained) -> int:
    """Take in a part, and return the learner's steps before it."""
    player = job.player
    assert player is not None
    _record_frozen_use(session, job, order, outcome)
    files.touch(session, player.learner)  # a backup under way may still want the last save
    stages.record_training(session, job, order, outcome)
    start = player.steps
    player.learner = outcome.learner
    player.generation = generations.of_save(order, outcome)
    player.steps += outcome.progress.steps - job.saved.steps
    task_results.record_training(session, job, order.curriculum_version, outcome.tasks)
    return start


def _record_frozen_use(session: Session, job: JobRow, order: TrainOrder, outcome: Trained) -> None:
    if not {used.snapshot for used in outcome.usage} <= {each.id for each in order.opponents}:
        raise BadInput("the outcome reports seats for a snapshot that was not in the order")
    for used in outcome.usage:
        if not used.steps:
            continue
        opponent = snapshots.find(session, used.snapshot)
        opponent.frozen_seats += used.seats
        opponent.frozen_steps += used.steps
        row = session.get(FrozenUseRow, {"job_id": job.id, "snapshot_id": opponent.id})
        if row is None:
            row = FrozenUseRow(
                job_id=job.id, snapshot_id=opponent.id, player_id=job.player_id, seats=0, steps=0
            )
        row.seats += used.seats
        row.steps += used.steps
        session.add(row)


def steps_to_snapshot(player: PlayerRow, training: TrainingSettings) -> int:
    """Under `win_rate`, to the next check of whether one is due."""
    every = training.snapshot_every
    if training.snapshot_rule != "win_rate":
        return every - player.steps % every
    since = player.steps - player.snapshot_at
    if since < every:
        return every - since
    to_forced = 2 * every - since
    return max(1, min(every // _WIN_RATE_CHECKS, to_forced))


def is_due(session: Session, job: JobRow, last: bool) -> bool:
    """Whether a checkpoint becomes a snapshot. The `last` of a job or interval need not wait."""
    league = job.league
    player = job.player
    assert player is not None
    training = league.settings.of_learner(player.name).training
    if _was_just_reset(player, training):
        return False
    if last or training.snapshot_rule == "steps":
        return True
    if training.snapshot_rule == "gate":
        return not gate.is_testing(session, player)
    if player.steps - player.snapshot_at >= 2 * training.snapshot_every:
        return True
    opponents = menagerie.of_role(session, league, player, job.role)
    rates = [each.win_rate for each in opponents.candidates if opponents.weights.get(each.id)]
    return all(rate is None or rate >= training.snapshot_win_rate for rate in rates)


def _was_just_reset(player: PlayerRow, training: TrainingSettings) -> bool:
    """Its network is then nearly untrained, and would pass for a response among the opponents."""
    was_reset = player.snapshot_at > 0 and player.parent_id == player.start_id
    return was_reset and player.steps - player.snapshot_at < training.snapshot_every / 2


def take_snapshot(
    session: Session, job: JobRow, order: TrainOrder, outcome: Trained
) -> SnapshotRow:
    """The snapshot first, and then the reset, if there is one."""
    league = job.league
    player = job.player
    assert player is not None
    training = league.settings.of_learner(player.name).training
    snapshot = snapshots.add(
        session,
        league,
        player,
        digest=outcome.checkpoint,
        steps=player.steps,
        parent_id=player.parent_id,
        plays=order.settings.training.plays,  # the league's may have changed since
        format=outcome.format,
    )
    snapshot.knows_embedding = bool(leagues.spec(league).embedding)
    player.parent_id = snapshot.id
    player.snapshot_at = player.steps
    if training.snapshot_rule == "gate":
        gate.hold_back(session, snapshot)
    else:
        activation.activate(session, snapshot)
    if random.Random(f"{job.seed}:{snapshot.number}").random() < training.reset:
        files.touch(session, player.learner)
        player.learner = None
        player.parent_id = player.start_id
        menagerie.forget(session, player)
    return snapshot
