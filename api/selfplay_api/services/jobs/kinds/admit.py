"""A worker checks an upload, plays it in a trial, and writes its canonical checkpoint."""

from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.names import RANDOM_BOT
from selfplay_league.core.progress import Progress
from selfplay_league.matchmaking.lineups import plan_round
from selfplay_league.wire.work import AdmitOrder, Admitted


def order(session: Session, job: JobRow) -> AdmitOrder:
    league, snapshot = job.league, job.snapshot
    assert snapshot is not None
    assert snapshot.upload is not None
    spec = leagues.spec(league)
    bots = {r.name: snapshots.bot(session, league, r.name, RANDOM_BOT).id for r in spec.roles}
    return AdmitOrder(
        **leagues.for_order(league),
        role=job.role,
        snapshot=snapshot.id,
        upload=snapshot.upload,
        upload_options=snapshot.upload_options or UploadOptions(),
        trial=plan_round(spec, spec.role(job.role), [snapshot.id, bots[job.role]], job.seed, bots),
    )


def apply(session: Session, job: JobRow, order: AdmitOrder, outcome: Admitted) -> Progress:
    snapshot = snapshots.find(session, order.snapshot)
    if (
        outcome.knows_embedding
        and order.spec
        and order.spec.embedding != leagues.spec(job.league).embedding
    ):
        return Progress()  # the curriculum changed under it, so it is checked again
    matches.record(session, job, order, "trial", [order.trial], outcome)
    snapshot.digest, snapshot.notes = outcome.checkpoint, outcome.notes
    snapshot.knows_embedding, snapshot.is_source = outcome.knows_embedding, outcome.is_source
    snapshot.why_untrainable = outcome.why_untrainable
    snapshots.activate(session, snapshot)
    steps = sum(result.steps for result in outcome.results)
    return Progress(fraction=1, steps=steps, matches=len(outcome.results))


def abandon(session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
    assert job.snapshot is not None
    snapshots.reject(job.snapshot, reason, file_at_fault=input_at_fault)
