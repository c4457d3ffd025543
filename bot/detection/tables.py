"""What is stored about trouble before it is an incident."""

import sqlalchemy as sa

from bot.store.schema import Moment, metadata

# Failures that Airflow has confirmed and that wait for a diagnosis.
failures = sa.Table(
    "failures",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("dag_id", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("failed", sa.JSON, nullable=False),
    sa.Column("happened_at", Moment, nullable=False),
    sa.Column("inherited", sa.Boolean, nullable=False),  # it was already wrong at the first start
)

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("cursor", Moment),  # on Airflow's clock
    sa.Column("polled_at", Moment),
    sa.Column("failing_since", Moment),
    sa.Column("sweep_offset", sa.Integer, nullable=False),
    sa.Column("swept_once", sa.Boolean, nullable=False),
)

# Things that the fleet-wide lists made suspicious, and that the rules have to look at.
suspects = sa.Table(
    "suspects",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("dag_id", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("inherited", sa.Boolean, nullable=False),
    sa.Column("wanted", sa.Boolean, nullable=False),
    sa.Column("not_before", Moment),  # unset once the question is settled for good
    sa.Column("looks", sa.Integer, nullable=False),
    sa.Column("looked_at", Moment),
)
