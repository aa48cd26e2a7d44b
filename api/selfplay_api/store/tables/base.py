"""What every table shares."""

from typing import Any, ClassVar, get_args

from sqlalchemy import BigInteger, CheckConstraint, Double, Integer, MetaData, Text
from sqlalchemy.orm import DeclarativeBase

# For tables that lose rows. SQLite would otherwise give a deleted row's id to the next new one,
# and whoever still held that id, as a worker or a cache does, would take the one for the other.
IDS_USED_ONCE = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        # SQLite's INTEGER has 64 bits already, and only that spelling numbers rows by itself.
        int: BigInteger().with_variant(Integer, "sqlite"),
        float: Double,
        str: Text,
    }


def one_of(column: str, literal: object) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {get_args(literal)}", name=column)
