"""Keeping a part from workers that are too old to run it rightly.

A worker passes over what it does not know, so one of release 0.1.0 would train by PPO's defaults,
or play a snapshot in another way, and say nothing. It is therefore given an order only if all that
has been added to orders since then is as 0.1.0 had it. If it claims any other, the job moves to a
queue of the second generation, which it does not serve.
"""

import re
from collections.abc import Iterator
from operator import attrgetter

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import JobRow, LeagueRow, SnapshotRow
from selfplay_league.checkpoints.folder import Draft
from selfplay_league.core.architecture import Architecture
from selfplay_league.core.foreign import EXPORTER
from selfplay_league.core.libraries import entry_of
from selfplay_league.core.settings import LeagueSettings
from selfplay_league.training.algorithms import built_in_algorithms
from selfplay_league.wire.work import AdmitOrder, DescribeOrder, Order, Trained, TrainOrder

# The settings that workers have come to read since 0.1.0. Each one's default is what 0.1.0 did.
# Those of [network] are left to `Architecture.is_newer`.
NEWER_SETTINGS = (
    "competition.deadline",
    "play.bots",
    "play.held_out_maps",
    "play.shaping",
    "ppo.horizon",
    "ppo.signalling_weight",
    "ppo.wait_for_outcome",
    "submissions.bank_seconds",
    "submissions.strict_trial",
    "training.plays",
    "training.replicas",
)
NEWER_UPLOAD_OPTIONS = ("ignore", "plays")

_DEFAULTS = LeagueSettings()
_ALGORITHMS = built_in_algorithms()

# A manifest is JSON near the start of a checkpoint, and of a state dict that was downloaded.
_FORMAT_2 = re.compile(rb'"format\\?":2\b')
# An ONNX model names its producer straight after its version and that name's length.
_PRODUCER_AT = 4
_START_BYTES = 2**20


def needs_of_order(session: Session, job: JobRow, order: Order) -> list[str]:
    """What it asks of a worker that release 0.1.0 lacks, in words for the operator."""
    needs = [
        *_needs_of_settings(order.settings),
        *_needs_of_game(job, order),
        *_needs_of_checkpoints(session, job, order),
    ]
    match order:
        case DescribeOrder():  # which checks every learner's settings
            for name in order.settings.learners:
                needs += _needs_of_settings(order.settings.of_learner(name))
        case AdmitOrder():
            given = [name for name in NEWER_UPLOAD_OPTIONS if getattr(order.upload_options, name)]
            needs += [f"the upload option `{name}`" for name in given]
        case TrainOrder():
            needs += _needs_of_learner(job, order)
    return list(dict.fromkeys(needs))


def needs_of_upload(file: Draft, league: LeagueRow) -> list[str]:
    """An older worker would misjudge a newer file. The API parses no upload, and only looks."""
    start = file.start(_START_BYTES)
    is_export = start.startswith(EXPORTER.encode(), _PRODUCER_AT)
    is_newer = is_export or _FORMAT_2.search(start) or _is_newer_source(file, league)
    return ["the uploaded file"] if is_newer else []


def _is_newer_source(file: Draft, league: LeagueRow) -> bool:
    """The mark may be anywhere, so the file is read only where such source could be admitted."""
    if not league.settings.submissions.source:
        return False
    form = entry_of(league.game or "").source_form
    return form is not None and file.holds(form.newer_mark.encode())


def of_save(order: TrainOrder, outcome: Trained) -> int:
    """The oldest generation that can go on from it, whatever the learner's settings are by then."""
    return 2 if outcome.format > 1 or any(_needs_of_settings(order.settings)) else 1


def _needs_of_settings(settings: LeagueSettings) -> Iterator[str]:
    for key in NEWER_SETTINGS:
        value_in = attrgetter(key)
        if value_in(settings) != value_in(_DEFAULTS):
            yield key
    # Release 0.1.0 looks in the plugin for any algorithm that is named, even `ppo`.
    if settings.training.algorithm in _ALGORITHMS:
        yield "training.algorithm"
    # It reports the progress of a seat that has forfeited, which only this measure would count.
    if settings.rating.measure == "tasks":
        yield "rating.measure"


def _needs_of_game(job: JobRow, order: Order) -> Iterator[str]:
    for option in order.options:
        if option.lower() in entry_of(order.game).newer_options:
            yield f"options.{option}"
    version = order.curriculum_version
    if version and job.league.curricula[version - 1].is_newer:
        yield f"curriculum {version}"
    for snapshot in order.seated():
        is_search_bot = not snapshot.digest and snapshot.name.startswith("mcts-")
        if is_search_bot and snapshot.name != "mcts-100":
            yield f"the bot {snapshot.name}"
    # Only a later release records `searchable`. It may have found roles or a form of game there
    # that 0.1.0 does not know.
    if order.plugin and order.spec and order.spec.searchable is not None:
        yield "a plugin's game that a later release described"


def _needs_of_checkpoints(session: Session, job: JobRow, order: Order) -> Iterator[str]:
    """Those that it reads, whether they play, are started from, or are compared."""
    newer = select(SnapshotRow.id).where(
        SnapshotRow.league_id == job.league_id,
        SnapshotRow.format > 1,
        SnapshotRow.digest.in_(order.files()),
    )
    if session.scalar(newer.limit(1)):
        yield "a snapshot in a newer format"


def _needs_of_learner(job: JobRow, order: TrainOrder) -> Iterator[str]:
    assert job.player is not None
    assert order.spec is not None
    if order.learner:
        if job.player.generation > 1:
            yield "the learner's last save"
    elif not order.start:
        role = order.spec.role(order.role)
        if Architecture.choose(order.spec, role, order.settings.network).is_newer:
            yield "the learner's network"
