"""The league in which all runs' snapshots meet, and so get ratings on one scale."""

import math
from collections.abc import Collection, Sequence

from selfplay_league.client import Client
from selfplay_league.core.errors import SelfplayError, Unavailable
from selfplay_league.core.leaderboard import Standing
from selfplay_league.core.spec import RoleSpec
from selfplay_league.matchmaking import schedule
from selfplay_league.studies.file import Study
from selfplay_league.studies.milestones import Milestone
from selfplay_league.wire.jobs import EvaluateRequest, Job
from selfplay_league.wire.leagues import Snapshot

_LEAST_MATCHES_A_JOB = 1000


def enter(client: Client, study: Study, milestones: Sequence[Milestone]) -> dict[int, int]:
    """Upload what the pool lacks, and retire what the study no longer has.

    Returns each snapshot's id in the pool, by its id in its run.
    """
    known = client.snapshots(study.pool.name)
    active = [each for each in known if each.state == "active"]
    by_weights = {(each.player, each.role, each.digest): each for each in active}
    entered: dict[int, int] = {}
    for milestone in milestones:
        player = milestone.run.name
        snapshot = milestone.snapshot
        if snapshot.id not in entered:
            entry = by_weights.get((player, snapshot.role, snapshot.digest))
            entered[snapshot.id] = (entry or _upload(client, study, player, snapshot)).id
    runs = {run.name for run in study.runs}
    for each in active:
        is_ours = each.player in runs or study.has_dropped(each.player)
        if is_ours and each.id not in entered.values():
            client.retire(each.id)
    return entered


def _upload(client: Client, study: Study, player: str, snapshot: Snapshot) -> Snapshot:
    checkpoint = client.checkpoint(snapshot.id)
    entry = client.submit(study.pool.name, player, checkpoint, snapshot.role)
    if entry.state == "retired":  # an earlier edition of the study's file had dropped it
        return client.submit(study.pool.name, player, checkpoint, snapshot.role, again=True)
    return entry


def check_all_play(client: Client, study: Study, entered: Collection[int]) -> None:
    """A study that left a run out would compare only the survivors."""
    for each in client.snapshots(study.pool.name):
        if each.id in entered and each.state != "active":
            raise SelfplayError(f"in {study.pool.name}, {each.fate}")


def start_missing_matches(client: Client, study: Study, roles: Sequence[RoleSpec]) -> list[Job]:
    """No job, once each role's snapshots have had the study's matches on average."""
    return [job for role in roles for job in _start_for_role(client, study, role)]


def _start_for_role(client: Client, study: Study, role: RoleSpec) -> list[Job]:
    rows = client.leaderboard(study.pool.name, role.name)
    missing = sum(study.matches - row.matches for row in rows)
    if missing <= 0:
        return []
    rules = study.pool.rating
    if schedule.contenders_meet(role, rules.mode):  # a match then counts for each of them
        size = schedule.round_size(role, rules.mode, rules.contenders, len(rows))
        missing = math.ceil(missing / size)
    slots = sum(len(worker.devices) for worker in client.workers() if worker.live)
    jobs = max(1, min(slots, missing // _LEAST_MATCHES_A_JOB))
    request = EvaluateRequest(matches=math.ceil(missing / jobs), role=role.name)
    return [client.start(study.pool.name, request) for _ in range(jobs)]


def fitted_standings(client: Client, study: Study, role: str) -> list[Standing]:
    """From a fit of every match, however long that takes."""
    while True:
        client.leaderboard(study.pool.name, role)  # which waits for the fit, for a time
        fit = client.fit_status(study.pool.name, role)
        if fit.state == "current":
            return client.leaderboard(study.pool.name, role)
        if fit.state == "failed":
            raise Unavailable(f"the ratings of {study.pool.name} failed: {fit.failure}")
