"""Join keys and the gate's tokens, which are tokens of two new scopes."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    with op.batch_alter_table("tokens") as tokens:
        tokens.add_column(sa.Column("max_entrants", _INTEGER))
        tokens.add_column(sa.Column("joined_with", _INTEGER))
        tokens.drop_constraint(op.f("ck_tokens_scope"), type_="check")
        tokens.create_check_constraint(
            op.f("ck_tokens_scope"),
            "scope IN ('admin', 'worker', 'read', 'submit', 'join', 'gate')",
        )
