"""Ratings and finals by the weighted task score."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    for name in ("weighted_score", "weighted_score_low", "weighted_score_high"):
        op.add_column("ratings", sa.Column(name, sa.Double()))
    op.add_column("finals", sa.Column("task_names", sa.JSON(), nullable=False, server_default="{}"))
