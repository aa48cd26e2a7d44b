"""An uploaded snapshot keeps the size of what was sent. Earlier ones did not store theirs."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("snapshots", sa.Column("upload_bytes", _INTEGER))
