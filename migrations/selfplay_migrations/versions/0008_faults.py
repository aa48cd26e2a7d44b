"""Damaged files, snapshots that are set aside, and the failures of jobs and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("files", sa.Column("damage", sa.Text()))
    op.add_column("files", sa.Column("checked_at", sa.Double()))
    op.add_column(
        "files", sa.Column("written_off", sa.Boolean(), nullable=False, server_default=sa.false())
    )

    op.add_column("snapshots", sa.Column("fault", sa.Text()))
    op.add_column("snapshots", sa.Column("back_at", sa.Double()))
    op.add_column("snapshots", sa.Column("rests", _INTEGER, nullable=False, server_default="0"))
    op.add_column(
        "snapshots",
        sa.Column("placement_due", sa.Boolean(), nullable=False, server_default=sa.false()),
    )

    op.add_column("jobs", sa.Column("failures", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("jobs", sa.Column("notes", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("jobs", sa.Column("detour", sa.Text()))
    op.add_column("jobs", sa.Column("awaited_file", sa.Text()))

    op.create_table(
        "strikes",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.Column("league", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_strikes"),
    )
