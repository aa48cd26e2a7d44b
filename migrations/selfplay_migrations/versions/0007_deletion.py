"""Rows can be deleted: no id is used twice, every foreign key has an index, and results outlive
their jobs. A metric that was stored without a time gets that of its job's end.
"""

import time

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_NUMBERED = (
    "leagues",
    "players",
    "snapshots",
    "jobs",
    "imports",
    "rounds",
    "matches",
    "metrics",
    "task_reports",
)
_OUTLIVING_JOBS = ("rounds", "metrics", "task_reports", "frozen_uses")
_NEW_INDEXES = (
    ("snapshots", "parent_id"),
    ("jobs", "player_id"),
    ("jobs", "subject_id"),
    ("rounds", "import_id"),
    ("metrics", "snapshot_id"),
    ("task_reports", "snapshot_id"),
    ("encounters", "snapshot_id"),
    ("margins", "second_id"),
    ("frozen_uses", "snapshot_id"),
)
_DATE_METRICS = sa.text(
    "UPDATE metrics SET created_at = "
    "coalesce((SELECT finished_at FROM jobs WHERE jobs.id = metrics.job_id), :now)"
)


def upgrade() -> None:
    op.add_column("leagues", sa.Column("deleted_at", sa.Double()))
    op.add_column("metrics", sa.Column("created_at", sa.Double()))
    op.execute(_DATE_METRICS.bindparams(now=time.time()))
    with op.batch_alter_table("metrics") as metrics:
        metrics.alter_column("created_at", nullable=False)
    for name in _OUTLIVING_JOBS:
        with op.batch_alter_table(name) as table:
            table.drop_constraint(f"fk_{name}_job_id", type_="foreignkey")
    if op.get_bind().dialect.name == "sqlite":
        for name in _NUMBERED:
            with op.batch_alter_table(
                name, recreate="always", table_kwargs={"sqlite_autoincrement": True}
            ):
                pass
    for name, column in _NEW_INDEXES:
        op.create_index(f"ix_{name}_{column}", name, [column])
