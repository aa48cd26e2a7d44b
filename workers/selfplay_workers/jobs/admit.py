"""Check an upload, and write its canonical checkpoint."""

from selfplay_league.games.libraries import open_game
from selfplay_league.play import admission
from selfplay_league.wire.work import AdmitOrder, Admitted, Result
from selfplay_workers.jobs.bench import Bench


def admit(order: AdmitOrder, bench: Bench) -> Admitted:
    game = open_game(order.game, order.options)
    upload = bench.files.read(order.upload)
    role = game.spec.role(order.role)
    admitted = admission.admit(game, role, upload, order.snapshot, order.trial, bench.device)
    print(f"read {len(upload):,} bytes, and played {len(admitted.trial)} trial matches")
    return Admitted(
        checkpoint=bench.files.write(admitted.checkpoint),
        notes=admitted.notes,
        game_version=game.spec.version,
        results=[Result(scores=match.scores, steps=match.steps) for match in admitted.trial],
    )
