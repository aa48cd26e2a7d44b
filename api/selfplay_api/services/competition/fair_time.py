"""How long entries take over their matches, and the share of evaluation that this leaves them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from selfplay_api.store.tables import LeagueRow, PlayerRow, SnapshotRow
from selfplay_league.matchmaking.lineups import Fixture
from selfplay_league.matchmaking.schedule import Contender
from selfplay_league.matchmaking.time_shares import Pace, time_shares
from selfplay_league.wire.work import SourceReport


def record(
    session: Session, rounds: Sequence[Sequence[Fixture]], reports: Mapping[int, SourceReport]
) -> None:
    """Of the snapshots that played in these rounds. A part may load others, and not reach them."""
    if not reports:
        return
    played = Counter(id for round in rounds for fixture in round for id in set(fixture.lineup))
    for id in sorted(reports.keys() & played.keys()):
        snapshot = session.get_one(SnapshotRow, id)
        snapshot.timed_seconds += reports[id].seconds
        snapshot.timed_matches += played[id]


def with_shares(session: Session, league: LeagueRow, field: list[Contender]) -> list[Contender]:
    if not league.settings.shares_time:
        return field
    query = select(SnapshotRow).filter_by(league_id=league.id, state="active").join(PlayerRow)
    contending = {each.id for each in field}
    shares = time_shares(
        Pace(snapshot.id, snapshot.player_id, snapshot.seconds_per_match or 0)
        for snapshot in session.scalars(query.where(PlayerRow.kind == "entrant"))
        if snapshot.id in contending
    )
    return [replace(each, share=shares.get(each.id, 1)) for each in field]
