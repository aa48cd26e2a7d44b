"""What each job's parts ran under, and the format of each snapshot's checkpoint."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("snapshots", sa.Column("format", _INTEGER, nullable=False, server_default="1"))
    op.create_table(
        "stages",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("league_id", _INTEGER, nullable=False),
        sa.Column("job_id", _INTEGER, nullable=False),
        sa.Column("player_id", _INTEGER),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("seed", _INTEGER, nullable=False),
        sa.Column("request", sa.JSON()),
        sa.Column("budget", sa.JSON()),
        sa.Column("first_step", _INTEGER, nullable=False),
        sa.Column("last_step", _INTEGER, nullable=False),
        sa.Column("ends_job", sa.Boolean(), nullable=False),
        sa.Column("cut_short", sa.Boolean(), nullable=False),
        sa.Column("rivals", sa.JSON(), nullable=False),
        sa.Column("conditions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_stages"),
        sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name="fk_stages_league_id"),
        sa.ForeignKeyConstraint(["player_id"], ["players.id"], name="fk_stages_player_id"),
        sqlite_autoincrement=True,
    )
    for column in ("league_id", "job_id", "player_id"):
        op.create_index(f"ix_stages_{column}", "stages", [column])
