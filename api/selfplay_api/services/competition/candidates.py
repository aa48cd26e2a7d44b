"""Uploads that are only for the gate, and how long their files are kept."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.jobs import queueing
from selfplay_api.services.operations import files
from selfplay_api.store.tables import JobRow, SnapshotRow
from selfplay_league.wire.jobs import GateRequest

MOST_KEPT = 10  # of a player's candidates that have passed no gate

_NOT_PASSED = "it is a candidate for the gate, and stays off the leaderboard"
_PASSED = "it has passed a gate, and stays off the leaderboard"
_DELETED = "it passed no gate, and its file has made room for newer candidates"


def keep(session: Session, candidate: SnapshotRow) -> None:
    """It has no rating and is drawn for no match, but a gate may name it."""
    candidate.state = "retired"
    candidate.reason = _NOT_PASSED
    session.flush()
    unproven = select(SnapshotRow).filter_by(player_id=candidate.player_id, reason=_NOT_PASSED)
    surplus = unproven.order_by(SnapshotRow.number.desc()).offset(MOST_KEPT)
    awaited = _named_by_open_gates(session, candidate.league_id)
    for old in session.scalars(surplus).all():
        if not (old.finalist or old.name in awaited):
            old.reason = _DELETED
            old.keeps_files = False
            old.upload_key = None  # so that the same file can be sent again
            files.touch(session, old.digest, old.upload)


def mark_passed(candidate: SnapshotRow) -> None:
    """Its file is kept for good, since later candidates may be tested against it."""
    if candidate.reason == _NOT_PASSED:
        candidate.reason = _PASSED


def _named_by_open_gates(session: Session, league_id: int) -> set[str]:
    jobs = queueing.open_jobs(session, JobRow.league_id == league_id, JobRow.kind == "gate")
    requests = [job.request for job in jobs if isinstance(job.request, GateRequest)]
    return {name for request in requests for name in (request.candidate, request.against)}
