"""Who may apply which fix, by `[fixes]` in the settings. Whatever cannot be checked is denied."""

from dataclasses import dataclass

from bot.access.readers import DeniedError, ReadAccess
from bot.core.text import say
from bot.fixes.context import FixContext
from bot.settings.fixes import FixSettings, Grant


@dataclass(frozen=True)
class FixRights:
    settings: FixSettings
    operators: tuple[str, ...]
    access: ReadAccess

    def why_off(self, fix_id: str) -> str | None:
        if self.settings.read_only:
            return "I am set to read only, so I change nothing in Airflow (fixes.read_only)."
        return f"The {fix_id} fix is switched off (fixes.off)." if fix_id in self.settings.off else None

    async def require_some_right(self, user: str, fix_id: str) -> None:
        """Turns away, without waiting for Airflow, those who may apply this fix nowhere."""
        granted = (who for grant in self._grants(fix_id) for who in grant.who)
        await self.access.require_among(user, (*self.operators, *granted), say("apply the {} fix", fix_id))

    async def require_right(self, user: str, fix_id: str, context: FixContext, dag_id: str | None) -> None:
        grants = self._grants(fix_id)
        tags = await context.tags(dag_id, grants)
        grants = [grant for grant in grants if grant.covers(context.deployment.name, dag_id, tags)]
        exclusive = [grant for grant in grants if grant.only]
        operators = () if exclusive else self.operators
        allowed = (*operators, *(who for grant in exclusive or grants for who in grant.who))
        action = say("apply the {} fix to {}", fix_id, context.name(dag_id or "pools"))
        await self.access.require_among(user, allowed, action)

    def _grants(self, fix_id: str) -> list[Grant]:
        """The grants that include the fix. Raises DeniedError if it is switched off."""
        if reason := self.why_off(fix_id):
            raise DeniedError(say("{}", reason))
        return [grant for grant in self.settings.allow if not grant.fixes or fix_id in grant.fixes]
