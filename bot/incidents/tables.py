"""What is stored about incidents."""

from typing import Any

import sqlalchemy as sa

from bot.store.schema import Moment, metadata

Row = sa.Row[*tuple[Any, ...]]

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("deployment", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("kind_key", sa.Text, nullable=False),
    sa.Column("is_burst", sa.Boolean, nullable=False),  # grouped only to spare the channel
    sa.Column("evidence", sa.JSON),
    sa.Column("opened_at", Moment, nullable=False, index=True),
    sa.Column("grew_at", Moment, nullable=False),
    sa.Column("closed_at", Moment, index=True),
    sa.Column("episode", sa.Integer, nullable=False),  # rises each time it reopens
    sa.Column("acknowledged_by", sa.Text),
    sa.Column("snoozed_by", sa.Text),
    sa.Column("snoozed_until", Moment),
    sqlite_autoincrement=True,
)

occurrences = sa.Table(
    "occurrences",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("deployment", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("incident_id", sa.ForeignKey("incidents.id", ondelete="CASCADE"), index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, index=True),  # the check that still sees it, for a lasting condition
    sa.Column("subject", sa.Text, nullable=False),  # the DAG, file or component
    sa.Column("dag_id", sa.Text, index=True),
    sa.Column("run_id", sa.Text),
    sa.Column("task_id", sa.Text),
    sa.Column("map_index", sa.Integer, nullable=False),
    sa.Column("try_number", sa.Integer),
    sa.Column("operator", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
    sa.Column("not_checked", sa.JSON, nullable=False),
    sa.Column("basis", sa.Text, nullable=False),  # read, presumed or unread
    sa.Column("own_key", sa.Text, index=True),
    sa.Column("run_key", sa.Text, index=True),
    sa.Column("shared_key", sa.Text, index=True),
    sa.Column("inherited", sa.Boolean, nullable=False),
    sa.Column("owes_a_run", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),  # open, owed, done or ignored
    sa.Column("happened_at", Moment, nullable=False),
    sa.Column("filed_at", Moment, nullable=False, index=True),
    sa.Column("ending", sa.Text),
    sa.Column("ended_at", Moment),
    sa.Column("ended_by", sa.Text),
    sa.Column("waived_by", sa.Text),
    sa.UniqueConstraint("deployment", "key"),
)

# Which channel or webhook hears about which subject of an incident.
audiences = sa.Table(
    "audiences",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.ForeignKey("incidents.id", ondelete="CASCADE"), nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("mode", sa.Text, nullable=False),  # alert, digest or webhook
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("dag_id", sa.Text),
    sa.Column("mentions", sa.JSON, nullable=False),
    sa.Column("log_text", sa.Boolean),
    sa.Column("inherited", sa.Boolean, nullable=False),  # no alert: the first summary or a fix reports it
    sa.Column("told", sa.Boolean, nullable=False),
    sa.Column("in_trouble", sa.Boolean, nullable=False, server_default=sa.false()),  # as last announced
    sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false()),  # in trouble under a mute
    sa.Column("reminded", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("episode", sa.Integer, nullable=False, server_default="1"),  # as this channel counts them
    sa.UniqueConstraint("incident_id", "channel", "mode", "subject"),
    sqlite_autoincrement=True,
)

# The last event that each webhook accepted.
pages = sa.Table(
    "pages",
    metadata,
    sa.Column("incident_id", sa.ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("webhook", sa.Text, primary_key=True),
    sa.Column("event", sa.Text, nullable=False),
)

mutes = sa.Table(
    "mutes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("deployment", sa.Text),
    sa.Column("pattern", sa.Text, nullable=False),
    sa.Column("cause", sa.Text),  # set, with no end, when one cause is expected of one DAG
    sa.Column("until", Moment),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("incident_id", sa.Integer, nullable=False),
    sa.Column("deployment", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("right_cause", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("finding", sa.JSON, nullable=False),
    sa.Column("evidence", sa.JSON),
    sa.UniqueConstraint("incident_id", "author"),
)

# What routing needs to know of a DAG, so that a storm does not ask for each one.
profiles = sa.Table(
    "profiles",
    metadata,
    sa.Column("deployment", sa.Text, primary_key=True),
    sa.Column("dag_id", sa.Text, primary_key=True),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("tags", sa.JSON, nullable=False),
    sa.Column("owners", sa.JSON, nullable=False),
    sa.Column("read_at", Moment, nullable=False),
    sa.Column("was_parsed", sa.Boolean),  # as of the last sweep
    sa.Column("due_at", Moment),  # likewise
)
