"""A large import is staged: written a little at a time, and hidden until all of it is there."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("imports", sa.Column("staged_after", _INTEGER))
    op.add_column("imports", sa.Column("staged_until", sa.Double()))
    op.create_index("ix_imports_league_id_staged_after", "imports", ["league_id", "staged_after"])
