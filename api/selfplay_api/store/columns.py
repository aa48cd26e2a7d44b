"""What SQLite and Postgres spell differently, spelled once."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Dialect, Double, TypeDecorator
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement


class now(FunctionElement[float]):
    """The database's clock, which is the only one that leases go by."""

    type = Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _sqlite_now(*_: object, **__: object) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _postgres_now(*_: object, **__: object) -> str:
    return "date_part('epoch', clock_timestamp())"


def upsert(session: Session, table: type[Any]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_...`."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


class RecordColumn(TypeDecorator[Any]):
    """A typed record, stored as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, record: Any) -> None:
        super().__init__()
        self.record = record
        self._adapter: TypeAdapter[Any] = TypeAdapter(record)

    def process_bind_param(self, value: object, dialect: Dialect) -> object:
        return None if value is None else self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: object, dialect: Dialect) -> object:
        return None if value is None else self._adapter.validate_python(value)
