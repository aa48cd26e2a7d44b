"""Check an upload, and write its canonical checkpoint."""

from selfplay_league.checkpoints.checkpoint import read_checkpoint
from selfplay_league.play import admission
from selfplay_league.wire.work import AdmitOrder, Admitted
from selfplay_workers.jobs.bench import Bench


def admit(order: AdmitOrder, bench: Bench) -> Admitted:
    game = bench.game(order)
    upload = bench.read(order.upload)
    role = game.spec.role(order.role)
    admitted = admission.admit(game, role, upload, order.snapshot, order.trial, bench.device)
    print(f"read {len(upload):,} bytes, and played {len(admitted.trial)} trial matches")
    return Admitted(
        checkpoint=bench.write(admitted.checkpoint),
        notes=admitted.notes,
        knows_embedding=bool(
            game.spec.embedding
            and read_checkpoint(admitted.checkpoint, game.plugin)[1].architecture.embedding
        ),
        **bench.played(game, admitted.trial),
    )
