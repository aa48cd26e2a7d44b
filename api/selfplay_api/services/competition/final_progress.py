"""Moving a running final on, whenever it has no open job.

All that it goes by is in the database, and each step may be taken twice at once. A restart, or a
job that is lost, therefore costs only the matches that were being played.
"""

import math

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import final_rounds
from selfplay_api.services.competition.final_rounds import PlannedRound
from selfplay_api.services.jobs import queueing, workers
from selfplay_api.services.jobs.kinds.final import FinalJob
from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.store.columns import now
from selfplay_api.store.database import Database
from selfplay_api.store.tables import FinalRow, JobRow, SnapshotRow
from selfplay_league.matchmaking.final_stages import next_stage
from selfplay_league.ratings.final_design import MATCHES_A_ROUND
from selfplay_league.wire.jobs import OPEN_STATES

MOST_RESTS = 3  # an entry that is set aside for its own faults so often is withdrawn
_JOBS_A_DEVICE = 2  # so that a device that ends early finds more to do
_LOOK_AGAIN_SECONDS = 5

_HAS_OPEN_JOB = exists().where(
    JobRow.state.in_(OPEN_STATES),
    JobRow.kind == FinalJob.name,
    JobRow.league_id == FinalRow.league_id,
    JobRow.role == FinalRow.role,
)
_IDLE = select(FinalRow).where(
    FinalRow.state == "running",
    FinalRow.resumes_at <= now(),
    leagues.is_kept(FinalRow.league_id),
    ~_HAS_OPEN_JOB,
)


def idle(session: Session) -> list[tuple[int, int]]:
    """Each such final's league, and its own id."""
    query = _IDLE.with_only_columns(FinalRow.league_id, FinalRow.id)
    return [(league_id, id) for league_id, id in session.execute(query)]


def move_on(database: Database, league_id: int, id: int) -> None:
    """Queue what is left of its stage, or else plan the next, or else end it."""
    with database.write() as session:
        before = _lock_if_idle(session, league_id, id)
        if before is None or _finish_stage(session, before):
            return
    # A large table takes seconds, for which the league is not held locked.
    with database.read() as session:
        rounds = final_rounds.counted(session, before)
    stage = next_stage(before.rules, before.finalists, rounds)
    with database.write() as session:
        final = _lock_if_idle(session, league_id, id)
        if final is None or (final.planned, final.finalists) != (before.planned, before.finalists):
            return
        final.table = stage.table or final.table
        final.trouble = None
        if stage.rounds:
            final_rounds.plan(session, final, stage.rounds)
            _finish_stage(session, final)
        else:
            final.state = "done"
            final.finished_at = now()


def _lock_if_idle(session: Session, league_id: int, id: int) -> FinalRow | None:
    leagues.lock(session, league_id)
    return session.scalar(_IDLE.where(FinalRow.id == id))


def _finish_stage(session: Session, final: FinalRow) -> bool:
    """Queue the rounds that are left, and say whether there are any."""
    _withdraw_the_faulty(session, final)
    unplayed = final_rounds.unplayed(session, final, range(final.planned))
    if playable := final_rounds.playable(session, final, unplayed):
        _queue(session, final, playable)
    elif unplayed:
        final.trouble = "; ".join(
            f"{each.name} is set aside: {snapshots.why_set_aside(each)}"
            for each in final_rounds.set_aside(session, final)
        )
        final.resumes_at = now() + _LOOK_AGAIN_SECONDS
    return bool(unplayed)


def _withdraw_the_faulty(session: Session, final: FinalRow) -> None:
    """A damaged file is our fault, and so is a fault that most of the field keeps showing."""
    ids = [each.snapshot for each in final.finalists if each.digest and not each.out]
    failing = select(SnapshotRow).where(
        SnapshotRow.id.in_(ids), SnapshotRow.rests >= MOST_RESTS - 1
    )
    suspects = session.scalars(failing).all()
    withdrawn = {each.id: each for each in suspects if each.fault and each.rests >= MOST_RESTS}
    if not withdrawn or len(suspects) > max(1, len(ids) / 2):
        return
    final.finalists = [
        each.model_copy(update={"out": "withdrawn"}) if each.snapshot in withdrawn else each
        for each in final.finalists
    ]
    final.faults = final.faults | {
        each.name: f"it was withdrawn, after it was set aside {each.rests} times: {each.fault}"
        for each in withdrawn.values()
    }
    final_rounds.count_played(session, final)


def _queue(session: Session, final: FinalRow, rounds: list[PlannedRound]) -> None:
    devices = sum(len(each.report.devices) for each in workers.live(session))
    size = math.ceil(len(rounds) / (_JOBS_A_DEVICE * max(1, devices)))
    for start in range(0, len(rounds), size):
        share = rounds[start : start + size]
        state = FinalJob(
            final=final.id,
            numbers=(share[0].number, share[-1].number + 1),
            matches=MATCHES_A_ROUND * len(share),
        )
        queueing.enqueue(session, final.league, state, role=final.role)
