"""Check an upload, and write its canonical checkpoint."""

from selfplay_league.play import admission
from selfplay_league.wire.work import AdmitOrder, Admitted
from selfplay_workers.jobs.bench import Bench


def admit(order: AdmitOrder, bench: Bench) -> Admitted:
    game = bench.game(order)
    upload = bench.read(order.upload)
    role = game.spec.role(order.role)
    normaliser = order.upload_options.normaliser_file
    admitted = admission.admit(
        *(game, role, upload, order.snapshot, order.trial, bench.device),
        options=order.upload_options,
        normaliser=bench.read(normaliser) if normaliser else None,
        limits=order.settings.submissions,
    )
    print(f"read {len(upload):,} bytes, and played {len(admitted.trial)} trial matches")
    return Admitted(
        checkpoint=bench.write(admitted.checkpoint),
        notes=admitted.notes,
        knows_embedding=admitted.knows_embedding,
        is_source=admitted.is_source,
        why_untrainable=admitted.why_untrainable,
        **bench.played(game, admitted.trial),
    )
