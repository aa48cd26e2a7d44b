"""A job knows the replicas of its part under way, and which ones it has lately gone without."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("replica_group", sa.JSON()))
    op.add_column("jobs", sa.Column("lapses", sa.JSON()))
