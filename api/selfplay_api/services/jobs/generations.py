"""Keeping a part from workers that are too old to run it rightly.

A worker passes over settings that it does not know, so one of release 0.1.0 would train by PPO's
defaults, or play a snapshot in another way, and say nothing. Each job therefore waits in the queue
of the oldest generation that can run it. `wire/fleet.py` lists the generations.
"""

import re

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.foreign import EXPORTER
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.plays import SAMPLING
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.training.algorithms import DEFAULT_ALGORITHM, built_in_algorithms
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import AdmitOrder, DescribeOrder, Order, TrainOrder

# A manifest is JSON near the start of a checkpoint, and of a state dict that was downloaded.
_FORMAT_2 = re.compile(rb'"format\\?":2\b')
# An ONNX model names its producer straight after its version and that name's length.
_PRODUCER_AT = 4
_START_BYTES = 2**20


def of_job(job: JobRow, kind: WorkKind) -> int:
    """As far as is known before its next order is written."""
    league = job.league
    rules = league.settings.submissions
    times_source = kind != "describe" and rules.source and (rules.has_bank or rules.strict_trial)
    has_unseen_maps = job.kind == "final" and entry_of(league.game or "").map_option
    has_held_out_maps = league.settings.play.held_out_maps and kind not in ("describe", "train")
    has_new_maps = has_unseen_maps or has_held_out_maps
    # Release 0.1.0 reports the progress of a seat that has forfeited.
    ranks_tasks = kind == "evaluate" and league.settings.rating.measure == "tasks"
    has_new_rules = times_source or has_new_maps or ranks_tasks
    is_new = kind == "play" or has_new_rules or _has_newer_bots(league, kind)
    return max(job.generation, 2 if is_new or _has_newer_options(league) else 1)


def _has_newer_options(league: LeagueRow) -> bool:
    newer = entry_of(league.game).newer_options if league.game else ()
    return any(option.lower() in newer for option in league.options)


def _has_newer_bots(league: LeagueRow, kind: WorkKind) -> bool:
    """Release 0.1.0 passes over `play.bots`, and can seat no other search than `mcts-100`."""
    if kind == "describe" or not league.spec:
        return league.settings.play.bots is not None
    bots = {bot for role in league.spec.roles for bot in role.bots}
    return any(bot.startswith("mcts-") for bot in bots - {"mcts-100"})


def of_order(session: Session, job: JobRow, order: Order) -> int:
    needs = [of_job(job, order.kind), _of_snapshots(session, job, order)]
    settings = order.settings
    match order:
        case DescribeOrder():  # which checks every learner's settings
            needs += map(of_learner, [settings, *map(settings.of_learner, settings.learners)])
        case TrainOrder():
            needs.append(of_learner(settings))
            if order.learner and job.player:
                needs.append(job.player.generation)
            if order.spec and order.spec.roles_cooperate and settings.ppo.signalling_weight:
                needs.append(2)
        case AdmitOrder() if order.upload_options.plays or order.upload_options.ignore:
            needs.append(2)
    return max(needs)


def of_learner(settings: LeagueSettings) -> int:
    """To train by these settings, and to read the learner's save afterwards."""
    training = settings.training
    newer_algorithms = set(built_in_algorithms()) - {DEFAULT_ALGORITHM}
    network = settings.network
    has_newer_network = network.masks or (network.options and not network.module)
    is_new = training.algorithm in newer_algorithms or training.plays != SAMPLING
    return 2 if is_new or has_newer_network else 1


def to_read(format: int) -> int:
    """A checkpoint in that format."""
    return 2 if format > 1 else 1


def of_upload(file: Draft) -> int:
    """An older worker would reject a newer checkpoint. The API parses no upload, and only looks."""
    start = file.start(_START_BYTES)
    is_export = start.startswith(EXPORTER.encode(), _PRODUCER_AT)
    return 2 if is_export or _FORMAT_2.search(start) else 1


def _of_snapshots(session: Session, job: JobRow, order: Order) -> int:
    """Those whose checkpoints it reads, whether they play, are started from, or are compared."""
    is_read: ColumnElement[bool] = SnapshotRow.digest.in_(order.files())
    if isinstance(order, AdmitOrder):
        is_read = SnapshotRow.id == order.snapshot
    newer = select(SnapshotRow.id).where(
        SnapshotRow.league_id == job.league_id,
        (SnapshotRow.format > 1) | (SnapshotRow.plays != SAMPLING),
        is_read,
    )
    return 2 if session.scalar(newer.limit(1)) else 1
