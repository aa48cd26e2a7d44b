"""Play one match, and keep it."""

from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from selfplay_league.wire.work import Replayed, ReplayOrder
from selfplay_workers.jobs.bench import Bench


def replay(order: ReplayOrder, bench: Bench) -> Replayed:
    game, roster = bench.game(order), bench.roster(order, order.snapshots)
    film = Film()
    match, native = record_match(game, roster, order.fixture, order.mode, order.task, film)
    print(f"played {match.steps:,} steps among {', '.join(e.name for e in order.snapshots)}")
    frames = film.to_bytes()
    return Replayed(
        **bench.played(game, [match]),
        native=bench.write(native) if native else None,
        film=bench.write(frames) if frames else None,
    )
