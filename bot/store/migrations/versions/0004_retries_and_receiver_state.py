"""Jobs notice a clock step, outbox entries are retried singly, and each channel has its own alert state."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("timed_at", sa.DateTime))
    op.create_index("ix_jobs_timed_at", "jobs", ["timed_at"])
    op.create_index("ix_jobs_leased_until", "jobs", ["leased_until"])

    op.create_table(
        "copies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("deployment", sa.Text, nullable=False),
        sa.Column("file", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("text", sa.Text),
        sa.Column("first_seen", sa.DateTime, nullable=False),
        sa.Column("last_seen", sa.DateTime, nullable=False),
        sa.Column("commits", sa.JSON, nullable=False),
        sa.Column("last_commit", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_copies_file", "copies", ["deployment", "file"])
    op.add_column("occurrences", sa.Column("change_key", sa.Text))
    op.create_index("ix_occurrences_change_key", "occurrences", ["change_key"])
    op.add_column("profiles", sa.Column("ran_at", sa.DateTime))
    op.add_column("watches", sa.Column("edits_read_at", sa.DateTime))
    op.add_column("watches", sa.Column("green_at", sa.DateTime))
    op.add_column("watches", sa.Column("skips_read_at", sa.DateTime))

    op.add_column("outbox", sa.Column("thread_refusal", sa.Text))
    op.add_column("outbox", sa.Column("failures", sa.Integer, nullable=False, server_default="0"))
    op.add_column("outbox", sa.Column("retry_at", sa.DateTime))

    for name in ("in_trouble", "held", "reminded"):
        op.add_column("audiences", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column(
        "occurrences", sa.Column("from_older_release", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.add_column("occurrences", sa.Column("note", sa.Text))
    op.add_column("audiences", sa.Column("quiet_hours", sa.JSON))
    op.add_column("audiences", sa.Column("episode", sa.Integer, nullable=False, server_default="1"))
    op.execute(
        """
        UPDATE audiences SET
            episode = (SELECT episode FROM incidents WHERE id = audiences.incident_id),
            reminded = (SELECT reminded FROM incidents WHERE id = audiences.incident_id),
            in_trouble = EXISTS (
                SELECT 1 FROM occurrences
                WHERE incident_id = audiences.incident_id AND subject = audiences.subject AND state = 'open'
            )
        WHERE told
        """
    )
    op.execute("UPDATE incidents SET snoozed_until = NULL, snoozed_by = NULL WHERE closed_at IS NOT NULL")
    op.drop_column("incidents", "reminded")
