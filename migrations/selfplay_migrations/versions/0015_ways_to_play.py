"""How each snapshot plays, and the generation of workers that a job or a learner's save needs."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column(
        "snapshots", sa.Column("plays", sa.Text(), nullable=False, server_default="sampling")
    )
    for table in ("jobs", "players"):
        op.add_column(table, sa.Column("generation", _INTEGER, nullable=False, server_default="1"))
