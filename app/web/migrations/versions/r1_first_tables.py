"""Users, their credentials, quotes and jobs."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _required(**kinds: type[sa.types.TypeEngine]) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "users",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("email", sa.Text, nullable=False, unique=True),
        *_required(password=sa.Text, role=sa.Text, state=sa.Text, created=sa.DateTime),
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id")),
        sa.Column("expires", sa.DateTime),
        *_required(kind=sa.Text, name=sa.Text, created=sa.DateTime),
    )
    op.create_table(
        "quotes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id"), index=True),
        *(sa.Column(name, sa.Double) for name in ("value", "value_low", "value_high", "adjusted_value")),
        *_required(at=sa.DateTime, by=sa.Text, kind=sa.Text, subject=sa.Text, currency=sa.Text, valued_on=sa.Text),
        *_required(note=sa.Text, model_version=sa.Text, inputs=sa.Text),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(kind=sa.Text, title=sa.Text, by=sa.Text, state=sa.Text, reply=sa.JSON, created=sa.DateTime),
    )
