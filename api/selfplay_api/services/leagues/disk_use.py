"""What each league takes on disk."""

from collections import Counter
from functools import reduce
from operator import add

from sqlalchemy import Table, Text, cast, func, select
from sqlalchemy.orm import Session

from selfplay_api.services.leagues import leagues
from selfplay_api.services.operations import files
from selfplay_api.store import ownership
from selfplay_api.store.tables import Base, FileRow, LeagueRow
from selfplay_league.wire.disk import DiskUse, RecordsUse

_SAMPLE_ROWS = 500
_KINDS = {
    "rounds": "matches",
    "matches": "matches",
    "jobs": "jobs",
    "job_logs": "logs",
    "metrics": "metrics",
}


def of_leagues(session: Session) -> list[DiskUse]:
    """Largest first."""
    named = select(LeagueRow.id, LeagueRow.name).where(leagues.EXISTS)
    everyone = session.execute(named.order_by(LeagueRow.id)).all()
    stored = select(FileRow.digest, FileRow.size).where(FileRow.size.is_not(None))
    sizes = {digest: size or 0 for digest, size in session.execute(stored)}
    used = {league.id: files.in_use(session, league.id) & sizes.keys() for league in everyone}
    users = Counter(digest for digests in used.values() for digest in digests)
    found = []
    for league in everyone:
        own = used[league.id]
        file_bytes = sum(sizes[digest] for digest in own)
        records = _records(session, league.id)
        use = DiskUse(
            league=league.name,
            bytes=file_bytes + sum(each.bytes for each in records.values()),
            files=len(own),
            file_bytes=file_bytes,
            shared_bytes=sum(sizes[digest] for digest in own if users[digest] > 1),
            **records,
        )
        found.append(use)
    return sorted(found, key=lambda use: -use.bytes)


def _records(session: Session, league_id: int) -> dict[str, RecordsUse]:
    counts = Counter[str]()
    sizes = Counter[str]()
    for table in Base.metadata.sorted_tables:
        if ownership.owner_key(table) is not None:
            kind = _KINDS.get(table.name, "other")
            use = _table_use(session, table, league_id)
            sizes[kind] += use.bytes
            if table.name != "rounds":
                counts[kind] += use.count
    return {kind: RecordsUse(count=counts[kind], bytes=size) for kind, size in sizes.items()}


def _table_use(session: Session, table: Table, league_id: int) -> RecordsUse:
    """Leagues share the database's pages, so a row is reckoned at its length as text."""
    own = ownership.of_league(table, league_id)
    count = session.scalars(select(func.count()).select_from(table).where(own)).one()
    if not count:
        return RecordsUse(count=0, bytes=0)
    lengths = [func.coalesce(func.length(cast(column, Text)), 0) for column in table.columns]
    sample = select(reduce(add, lengths).label("length")).where(own).limit(_SAMPLE_ROWS).subquery()
    mean = session.scalar(select(func.avg(sample.c.length)))
    return RecordsUse(count=count, bytes=round(count * (mean or 0)))
