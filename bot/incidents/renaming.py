"""A release may give an error another cause. Its incident and its Expected then follow it there."""

import re
from dataclasses import replace

import sqlalchemy as sa

from bot.diagnosis.causes import Causes
from bot.diagnosis.findings import Finding
from bot.incidents.alert import Alert, stored_finding
from bot.incidents.grouping import group_keys_of
from bot.incidents.silences import Matcher, Silences, add_mute
from bot.incidents.tables import Occurrence, incidents, occurrences
from bot.store.database import Transaction
from bot.store.schema import fetch

MOST_COMPARED = 20
# Only dates: other numbers, such as a status, tell errors apart.
_DATE = re.compile(r"20\d\d[-/]?\d\d[-/]?\d\d[\dT:.+-]*")


async def rename_earlier(
    transaction: Transaction, deployment: str, alert: Alert, causes: Causes, silences: Silences
) -> None:
    """Gives this alert's cause to what an older release filed of the same error."""
    if alert.presumption or not (alert.finding.root or alert.finding).excerpt:
        return
    column = occurrences.c
    in_its_place = sa.and_(
        column.from_older_release,
        *(column[name] == getattr(alert, name) for name in ("dag_id", "subject", "task_id", "kind")),
        column.deployment == deployment,
    )
    latest = occurrences.select().where(in_its_place).order_by(column.id.desc()).limit(MOST_COMPARED)
    alike = [
        each
        for each in await fetch(transaction, Occurrence, latest)
        if _error_of(stored_finding.validate_python(each.finding)) == _error_of(alert.finding)
    ]
    if not alike:
        return
    former, own_key = alike[0].cause, group_keys_of(causes, alert.finding).own
    await transaction.execute(
        occurrences.update()
        .where(column.id.in_([each.id for each in alike]))
        .values(cause=alert.cause, own_key=own_key, from_older_release=False)
    )
    await transaction.execute(
        incidents.update().filter_by(id=alike[0].incident_id, cause=former).values(cause=alert.cause)
    )
    if former == alert.cause or not (expected := silences.expected(deployment, alert.subject, former)):
        return
    kept = {"author": expected.author, "reason": expected.reason, "created_at": expected.created_at}
    await add_mute(transaction, Matcher.of(expected), alert.cause, **kept)
    silences.mutes.append(replace(expected, cause=alert.cause))  # they were read before this


def _error_of(finding: Finding) -> tuple[str | None, ...]:
    root = finding.root or finding
    return root.subject.dag_id, root.subject.task_id, _DATE.sub("", root.excerpt)
