"""When each job's due time was set, which shows that the clock has been stepped back."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("timed_at", sa.DateTime))
    op.create_index("ix_jobs_timed_at", "jobs", ["timed_at"])
    op.create_index("ix_jobs_leased_until", "jobs", ["leased_until"])
