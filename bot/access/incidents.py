"""Who may see an incident, and who may make the bot quieter."""

from dataclasses import dataclass

from bot.access.redaction import Screen, is_partly_withheld, is_wholly_withheld
from bot.access.rights import Rights
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.fixes.service import FixService
from bot.incidents.view import IncidentView, tally_by_reference
from bot.runtime import Runtime


@dataclass(frozen=True)
class Access:
    runtime: Runtime
    remedies: FixService

    async def screen(self, user: str) -> Screen:
        tests = {
            each.name: await Rights(self.runtime).readable_by(user, each.name)
            for each in self.runtime.fleet.deployments
        }
        return Screen(self.runtime, lambda name, profile: tests[name](profile.dag_id, profile.known_tags))

    async def to_read(self, user: str, reference: str) -> IncidentView:
        """As much of it as the user may see."""
        async with self.runtime.database.transaction() as transaction:
            tally = await tally_by_reference(transaction, reference)
        if tally is None:
            raise UserError(f"I have no incident {reference.partition('.')[0]}. Old ones are forgotten.")
        self.runtime.fleet.named(tally.incident.deployment)  # raises for one that has been removed
        tally = await (await self.screen(user)).tally(tally)
        if is_wholly_withheld(tally):
            raise UserError("That incident is about a DAG that you are not allowed to read about.")
        return tally

    async def to_quieten(self, user: str, reference: str) -> IncidentView:
        tally = await self.to_read(user, reference)
        if is_partly_withheld(tally):
            raise UserError("That incident also covers a DAG that you are not allowed to read about.")
        await self.require_trust(user)
        return tally

    async def require_trust(self, user: str) -> None:
        """Those who may apply some fix. Where nobody may, as with a Viewer login, it is every colleague."""
        settings = self.runtime.settings
        await self.remedies.readable_by(user, self.runtime.fleet.deployments[0])  # turns outsiders away
        trusted = (*settings.operators, *(who for grant in settings.fixes.allow for who in grant.who))
        try:
            is_trusted = not trusted or await self.runtime.directory.is_among(user, trusted)
        except ChatError as error:
            raise UserError(
                f"Slack could not tell me who is an operator ({error.code}). Try again."
            ) from None
        if not is_trusted:
            raise UserError("Only operators may silence or close alerts. Anyone may acknowledge one.")
