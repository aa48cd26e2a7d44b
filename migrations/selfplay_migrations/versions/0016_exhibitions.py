"""Matches with a person in one seat."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "exhibitions",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("league_id", _INTEGER, nullable=False),
        sa.Column("job_id", _INTEGER, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("by_guest", sa.Boolean(), nullable=False),
        sa.Column("lineup", sa.JSON(), nullable=False),
        sa.Column("seed", _INTEGER, nullable=False),
        sa.Column("decisions", sa.JSON(), nullable=False),
        sa.Column("awaited", sa.JSON()),
        sa.Column("position", sa.JSON()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_exhibitions"),
        sa.UniqueConstraint("key", name="uq_exhibitions_key"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_exhibitions_league_id"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_exhibitions_job_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_exhibitions_league_id", "exhibitions", ["league_id"])
    op.create_index("ix_exhibitions_job_id", "exhibitions", ["job_id"])
