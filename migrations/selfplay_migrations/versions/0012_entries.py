"""How long entries take, what they print, and which are only candidates of the gate."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for column in (
        sa.Column("timed_seconds", sa.Double(), nullable=False, server_default="0"),
        sa.Column("timed_matches", _INTEGER, nullable=False, server_default="0"),
        sa.Column("is_candidate", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("snapshots", column)

    op.create_table(
        "printouts",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("snapshot_id", _INTEGER, nullable=False),
        sa.Column("during", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_printouts"),
        sa.ForeignKeyConstraint(["snapshot_id"], ["snapshots.id"], name="fk_printouts_snapshot_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_printouts_snapshot_id", "printouts", ["snapshot_id"])
