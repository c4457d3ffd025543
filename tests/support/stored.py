"""Looks into a running bot's database, for what Slack shows only as a count."""

from contextlib import contextmanager

import sqlalchemy as sa

from bot.incidents.tables import occurrences
from bot.store.outbox import outbox


@contextmanager
def connected(url):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        yield connection


def undelivered(url):
    with connected(url) as database:
        return database.scalar(sa.select(sa.func.count()).where(outbox.c.pending_since.is_not(None)))


def alerts_by_run(url, slack, run_id=None):
    """For each failed run, the messages now in Slack of the incidents that hold it."""
    in_slack = {(message.channel, message.ts): message for message in slack.messages()}
    posts = sa.select(
        occurrences.c.dag_id, occurrences.c.run_id, outbox.c.posted_channel, outbox.c.message_id
    )
    is_its_alert = (outbox.c.kind == "incident") & outbox.c.key.like(
        sa.cast(occurrences.c.incident_id, sa.Text) + "/%"
    )
    posts = posts.where(occurrences.c.run_id == run_id) if run_id else posts
    alerts = {}
    with connected(url) as database:
        for dag_id, its_run, *place in database.execute(
            posts.where(is_its_alert, occurrences.c.kind == "failure")
        ):
            if message := in_slack.get(tuple(place)):
                alerts.setdefault((dag_id, its_run), set()).add(message)
    return alerts
