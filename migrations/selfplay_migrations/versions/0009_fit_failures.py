"""Since when a fit has been behind, and why its last attempt failed."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("fits", sa.Column("behind_since", sa.Double()))
    op.add_column("fits", sa.Column("failed", _INTEGER))
    op.add_column("fits", sa.Column("failure", sa.Text()))
