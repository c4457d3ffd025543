"""Each channel keeps its own account of what it has heard of an incident."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("in_trouble", "held", "reminded"):
        op.add_column("audiences", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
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
