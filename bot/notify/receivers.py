"""Notes who is to hear of a subject of an incident."""

from dataclasses import replace

from bot.incidents.alert import Alert
from bot.incidents.tables import Row, audiences
from bot.notify.routing import DagMetadata, Destination, combined
from bot.runtime import Runtime
from bot.store.database import Transaction

REROUTE_JOB = "reroute"


async def reroute_if_unknown(
    runtime: Runtime, transaction: Transaction, deployment: str, profile: DagMetadata
) -> None:
    if not profile.is_known:
        await runtime.jobs.schedule(transaction, REROUTE_JOB, f"{deployment}/{profile.dag_id}")


async def add_audience(
    transaction: Transaction, incident_id: int, about: Alert | Row, destination: Destination
) -> None:
    """Needs the deployment's lock. Another cause may bring the subject to a channel by another route."""
    key = {
        "incident_id": incident_id,
        "channel": destination.channel,
        "mode": destination.mode,
        "subject": about.subject,
    }
    known = (await transaction.execute(audiences.select().filter_by(**key))).first()
    if known is None:
        statement = audiences.insert().values(**key, dag_id=about.dag_id, told=False)
        wishes = {"mentions": destination.mentions, "log_text": destination.log_text}
        await transaction.execute(statement.values(**wishes, inherited=about.inherited))
        return
    both = combined(
        replace(destination, mentions=tuple(known.mentions), log_text=known.log_text), destination
    )
    values = (list(both.mentions), both.log_text, known.inherited and about.inherited)
    if values != (known.mentions, known.log_text, known.inherited):
        changes = dict(zip(("mentions", "log_text", "inherited"), values, strict=True))
        await transaction.execute(audiences.update().filter_by(id=known.id).values(changes))
