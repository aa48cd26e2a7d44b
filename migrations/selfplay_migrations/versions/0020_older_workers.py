"""What a job needs that the workers of release 0.1.0 lack, and which curricula they misread."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("newer_needs", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column(
        "curricula", sa.Column("is_newer", sa.Boolean(), nullable=False, server_default=sa.false())
    )
