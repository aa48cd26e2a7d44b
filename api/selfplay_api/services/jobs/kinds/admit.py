"""A worker checks an upload, plays it in a trial, and writes its canonical checkpoint."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.services.competition import candidates, fair_time, printouts
from selfplay_api.services.jobs import queueing, routing
from selfplay_api.services.jobs.kind import Kind
from selfplay_api.services.leagues import activation, leagues, snapshots
from selfplay_api.services.rating import matches
from selfplay_api.store.tables import JobRow, SnapshotRow
from selfplay_league.checkpoints.uploads.options import UploadOptions
from selfplay_league.core.progress import Progress
from selfplay_league.matchmaking.lineups import TRIAL_SEED, plan_round
from selfplay_league.wire.jobs import WorkKind
from selfplay_league.wire.work import AdmitOrder, Admitted, Refused


class AdmitJob(Kind):
    name = "admit"
    blocks = "awaiting uploads"

    upload: int
    """The pending snapshot."""
    rewrites: bool = False
    """Whether it was admitted long since, and only its damaged checkpoint is written again."""

    def if_cancelled(self) -> str:
        if self.rewrites:
            return "The snapshot's damaged file is not mended, so it stays set aside."
        return "The upload is rejected. It uses none of its sender's quota, and can be sent again."

    def work(self) -> WorkKind:
        return "admit"

    def subject(self) -> int:
        return self.upload

    def order(self, session: Session, job: JobRow) -> AdmitOrder:
        snapshot = snapshots.find(session, self.upload)
        assert snapshot.upload is not None
        spec = leagues.spec(job.league)
        bots = snapshots.random_bots(session, job.league)
        contenders = [snapshot.id, bots[job.role]]
        seed = TRIAL_SEED if job.league.settings.submissions.strict_trial else job.seed
        return AdmitOrder(
            **leagues.for_order(job.league),
            role=job.role,
            snapshot=snapshot.id,
            upload=snapshot.upload,
            upload_options=snapshot.upload_options or UploadOptions(),
            trial=plan_round(spec, spec.role(job.role), contenders, seed, bots),
        )

    def apply(
        self, session: Session, job: JobRow, order: AdmitOrder, outcome: Admitted
    ) -> Progress:
        if self.rewrites:  # the store has taken the file
            if outcome.checkpoint != snapshots.find(session, self.upload).digest:
                queueing.note(job, "the upload now converts to other bytes, so nothing was mended")
            return Progress(fraction=1)
        if (
            outcome.knows_embedding
            and order.spec
            and order.spec.embedding != leagues.spec(job.league).embedding
        ):
            return Progress()  # the curriculum changed under it, so it is checked again
        snapshot = snapshots.find(session, self.upload)
        matches.record(session, job, order, "trial", [order.trial], outcome)
        fair_time.record(session, [order.trial], outcome.sources)
        if report := outcome.sources.get(snapshot.id):
            printouts.keep(session, snapshot.id, printouts.TRIAL, report.printed)
        snapshot.digest = outcome.checkpoint
        snapshot.weights_digest = outcome.weights_digest
        snapshot.notes = outcome.notes
        snapshot.knows_embedding = outcome.knows_embedding
        snapshot.is_source = outcome.is_source
        snapshot.why_untrainable = outcome.why_untrainable
        snapshot.plays = outcome.plays
        snapshot.format = outcome.format
        if snapshot.is_candidate:
            candidates.keep(session, snapshot)
        else:
            activation.activate(session, snapshot)
        steps = sum(result.steps for result in outcome.results)
        return Progress(fraction=1, steps=steps, matches=len(outcome.results))

    def abandon(self, session: Session, job: JobRow, reason: str, input_at_fault: bool) -> None:
        if not self.rewrites:
            snapshot = snapshots.find(session, self.upload)
            snapshots.reject(snapshot, reason, file_at_fault=input_at_fault)
            if job.failures and isinstance(last := job.failures[-1].outcome, Refused):
                printouts.keep(session, snapshot.id, printouts.TRIAL, last.printed)


def may_be_misjudged(session: Session, rejected: SnapshotRow) -> bool:
    """Whether the workers that rejected it may have been stale, since others have come."""
    query = select(JobRow).filter_by(
        league_id=rejected.league_id, kind=AdmitJob.name, subject_id=rejected.id
    )
    return any(routing.has_new_setup(session, job) for job in session.scalars(query).all())


def rewrite_if_damaged(session: Session, snapshot: SnapshotRow, newer_needs: Sequence[str]) -> None:
    """Its upload has been sent again, and the checkpoint follows from that."""
    own = (JobRow.kind == AdmitJob.name, JobRow.subject_id == snapshot.id)
    if snapshot.damage and snapshot.keeps_files and not queueing.open_jobs(session, *own):
        check_upload(session, snapshot, newer_needs)


def check_upload(session: Session, snapshot: SnapshotRow, newer_needs: Sequence[str] = ()) -> None:
    queueing.enqueue(
        session,
        snapshot.league,
        AdmitJob(upload=snapshot.id, rewrites=snapshot.state != "pending"),
        role=snapshot.player.role,
        player=snapshot.player,
        background=True,
        newer_needs=newer_needs,
    )
