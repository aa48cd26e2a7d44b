"""Play one match, and keep it."""

from selfplay_league.play.film import Film
from selfplay_league.play.replays import record_match
from selfplay_league.wire.work import Replayed, ReplayOrder
from selfplay_workers.jobs.context import JobContext
from selfplay_workers.jobs.source_reports import source_reports


def replay(order: ReplayOrder, context: JobContext) -> Replayed:
    game = context.game(order)
    roster = context.roster(order, order.snapshots)
    film = Film()
    match, native = record_match(game, roster, order.fixture, order.mode, order.task, film)
    names = ", ".join(snapshot.name for snapshot in order.snapshots)
    print(f"played {match.steps:,} steps among {names}")
    frames = film.to_bytes()
    return Replayed(
        **context.played(game, [match]),
        sources=source_reports(roster),
        native=context.write(native) if native else None,
        film=context.write(frames) if frames else None,
    )
