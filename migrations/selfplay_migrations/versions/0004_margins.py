"""Ratings by the size of the score, and a note of where wins and scores disagree."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("margin", "margin_low", "margin_high", "normalised_elo"):
        op.add_column("ratings", sa.Column(name, sa.Double()))
    op.add_column("fits", sa.Column("disagreement", sa.JSON(none_as_null=True)))
