"""Check an upload, and write its canonical checkpoint."""

from selfplay_league.checkpoints import tensor_file
from selfplay_league.play import admission
from selfplay_league.wire.work import AdmitOrder, Admitted, SourceReport
from selfplay_workers.jobs.context import JobContext


def admit(order: AdmitOrder, context: JobContext) -> Admitted:
    game = context.game(order)
    upload = context.read(order.upload)
    role = game.spec.role(order.role)
    normaliser = order.upload_options.normaliser_file
    admitted = admission.admit(
        game,
        role,
        upload,
        order.snapshot,
        order.trial,
        context.device,
        options=order.upload_options,
        normaliser=context.read(normaliser) if normaliser else None,
        limits=order.settings.submissions,
    )
    print(f"read {len(upload):,} bytes, and played {len(admitted.trial)} trial matches")
    sources = {}
    if activity := admitted.activity:
        sources[order.snapshot] = SourceReport(seconds=activity.seconds, printed=activity.printed)
    return Admitted(
        sources=sources,
        checkpoint=context.write(admitted.checkpoint),
        weights_digest=tensor_file.weights_digest(admitted.checkpoint),
        notes=admitted.notes,
        knows_embedding=admitted.knows_embedding,
        is_source=admitted.is_source,
        why_untrainable=admitted.why_untrainable,
        plays=admitted.plays,
        format=admitted.format,
        **context.played(game, admitted.trial),
    )
