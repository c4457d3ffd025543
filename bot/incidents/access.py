"""Who may see an incident, and who may silence or close one."""

from dataclasses import dataclass, replace

from bot.access.readers import ReadAccess
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.deployments.fleet import Fleet
from bot.incidents.redaction import Redactor, is_partly_withheld, is_wholly_withheld
from bot.incidents.view import IncidentView, view_by_reference
from bot.store.database import Database


@dataclass(frozen=True)
class IncidentAccess:
    database: Database
    fleet: Fleet
    readers: ReadAccess
    redactor: Redactor

    async def redactor_for(self, user: str) -> Redactor:
        tests = {
            each.name: await self.readers.readable_by(user, each.name) for each in self.fleet.deployments
        }
        return replace(self.redactor, may_read=lambda name, dag: tests[name](dag.dag_id, dag.known_tags))

    async def to_read(self, user: str, reference: str) -> IncidentView:
        """As much of the incident as the user may see."""
        async with self.database.transaction() as transaction:
            view = await view_by_reference(transaction, reference)
        if view is None:
            raise UserError(f"I have no incident {reference.partition('.')[0]}. Old ones are forgotten.")
        self.fleet.named(view.incident.deployment)  # raises for one that has been removed
        view = await (await self.redactor_for(user)).view(view)
        if is_wholly_withheld(view):
            raise UserError("That incident is about a DAG that you are not allowed to read about.")
        return view

    async def to_silence(self, user: str, reference: str) -> IncidentView:
        view = await self.to_read(user, reference)
        if is_partly_withheld(view):
            raise UserError("That incident also covers a DAG that you are not allowed to read about.")
        await self.require_may_silence(user)
        return view

    async def require_may_silence(self, user: str) -> None:
        """Those who may apply some fix. Where nobody may, as with a Viewer login, it is every colleague."""
        settings = self.readers.settings
        await self.readers.require_insider(user)
        trusted = (*settings.operators, *(who for grant in settings.fixes.allow for who in grant.who))
        try:
            is_trusted = not trusted or await self.readers.people.is_among(user, trusted)
        except ChatError as error:
            raise UserError(
                f"Slack could not tell me who is an operator ({error.code}). Try again."
            ) from None
        if not is_trusted:
            raise UserError("Only operators may silence or close alerts. Anyone may acknowledge one.")
