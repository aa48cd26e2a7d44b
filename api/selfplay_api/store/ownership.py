"""Which rows are a league's. It follows from the foreign keys, so a new table needs no entry."""

from collections.abc import Iterator

from sqlalchemy import Column, ColumnElement, Table, delete, select, tuple_

from selfplay_api.store.pacing import PacedWrites
from selfplay_api.store.tables import Base, LeagueRow

LEAGUES = Base.metadata.tables[LeagueRow.__tablename__]

_ROWS_AT_ONCE = 2000


def owner_key(table: Table) -> Column[int] | None:
    """The column that names what a row belongs to: its league, or else the first row that it
    cannot be without. The service's own tables have none."""
    keys = [
        column
        for column in table.columns
        if column.foreign_keys and not column.nullable and _is_owned(_parent(column))
    ]
    return min(keys, key=lambda column: _parent(column) is not LEAGUES, default=None)


def _is_owned(table: Table) -> bool:
    return table is LEAGUES or owner_key(table) is not None


def _parent(key: Column[int]) -> Table:
    [foreign_key] = key.foreign_keys
    return foreign_key.column.table


def of_league(table: Table, league_id: int) -> ColumnElement[bool]:
    key = owner_key(table)
    assert key is not None
    parent = _parent(key)
    if parent is LEAGUES:
        return key == league_id
    return key.in_(select(parent.c.id).where(of_league(parent, league_id)))


def delete_rows(writes: PacedWrites, table: Table, which: ColumnElement[bool]) -> Iterator[None]:
    """Delete rows with all that refers to them, and yield after each short write.

    It may stop anywhere, and run twice at once. Rows go newest first, as they refer to older ones.
    """
    key = list(table.primary_key)
    some = select(*key).where(which).limit(_ROWS_AT_ONCE)
    if "id" in table.c:
        some = some.order_by(table.c.id.desc())
    while True:
        with writes.database.read() as session:
            rows = session.execute(some).all()
        if not rows:
            return
        ids = [row[0] for row in rows]
        for column in _keys_to(table):
            yield from delete_rows(writes, column.table, column.in_(ids))
        chosen: ColumnElement[bool] = key[0].in_(set(ids))
        if len(key) > 1:  # by the pairs alone, SQLite would not use the index
            chosen &= tuple_(*key).in_(rows)
        with writes.write() as session:
            session.execute(delete(table).where(chosen))
        yield


def _keys_to(table: Table) -> list[Column[int]]:
    """Of the other tables that refer to this one, each before those that it refers to."""
    others = [each for each in reversed(Base.metadata.sorted_tables) if each is not table]
    keys = [column for each in others for column in each.columns if column.foreign_keys]
    return [key for key in keys if _parent(key) is table]
