"""The values and the history of a population's members."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("players", sa.Column("tuned", sa.JSON()))
    op.add_column("players", sa.Column("contest_id", _INTEGER))
    op.create_table(
        "member_events",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("player_id", _INTEGER, nullable=False),
        sa.Column("steps", _INTEGER, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("tuned", sa.JSON(), nullable=False),
        sa.Column("contest", sa.JSON()),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_member_events"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_member_events_player_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_member_events_player_id", "member_events", ["player_id"])
