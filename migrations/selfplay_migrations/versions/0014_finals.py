"""Deadlines, entrants' choices of entry, and finals."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _of_a_league(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["league_id"], ["leagues.id"], name=f"fk_{table}_league_id")


def upgrade() -> None:
    for name in ("chosen", "finalist"):
        op.add_column(
            "snapshots", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("snapshots", sa.Column("weights_digest", sa.Text()))

    op.create_table(
        "competitions",
        sa.Column("league_id", _INTEGER, nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("disqualified", sa.JSON(), nullable=False),
        sa.Column("tasks", sa.Text()),
        sa.PrimaryKeyConstraint("league_id", name="pk_competitions"),
        _of_a_league("competitions"),
    )

    op.create_table(
        "arrivals",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("league_id", _INTEGER, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_arrivals"),
        _of_a_league("arrivals"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_arrivals_league_id", "arrivals", ["league_id"])

    op.create_table(
        "finals",
        sa.Column("id", _INTEGER, nullable=False),
        sa.Column("league_id", _INTEGER, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("version", _INTEGER, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("rules", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("curriculum", sa.Text()),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("finalists", sa.JSON(), nullable=False),
        sa.Column("planned", _INTEGER, nullable=False),
        sa.Column("played", _INTEGER, nullable=False),
        sa.Column("table", sa.JSON(), nullable=False),
        sa.Column("faults", sa.JSON(), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.Column("resumes_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.PrimaryKeyConstraint("id", name="pk_finals"),
        sa.UniqueConstraint(
            "league_id", "role", "version", name="uq_finals_league_id_role_version"
        ),
        _of_a_league("finals"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_finals_state", "finals", ["state"])

    op.create_table(
        "final_rounds",
        sa.Column("final_id", _INTEGER, nullable=False),
        sa.Column("number", _INTEGER, nullable=False),
        sa.Column("first", _INTEGER, nullable=False),
        sa.Column("second", _INTEGER, nullable=False),
        sa.Column("partners", sa.JSON(), nullable=False),
        sa.Column("seed", _INTEGER, nullable=False),
        sa.Column("result", sa.JSON()),
        sa.PrimaryKeyConstraint("final_id", "number", name="pk_final_rounds"),
        sa.ForeignKeyConstraint(["final_id"], ["finals.id"], name="fk_final_rounds_final_id"),
    )
