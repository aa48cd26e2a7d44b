"""An imported match keeps its date and its label. Earlier imports did not store theirs."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("matches", sa.Column("date", sa.Text()))
    op.add_column("matches", sa.Column("label", sa.Text()))
