"""How each snapshot plays, and the generation of workers that a learner's save needs."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column(
        "snapshots", sa.Column("plays", sa.Text(), nullable=False, server_default="sampling")
    )
    op.add_column("players", sa.Column("generation", _INTEGER, nullable=False, server_default="1"))
