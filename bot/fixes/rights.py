"""Who may apply which fix, by `[fixes]` in the settings. Whatever cannot be checked is denied."""

from dataclasses import dataclass

from bot.access.readers import DeniedError, ReadAccess
from bot.core.text import say
from bot.fixes.context import FixContext
from bot.settings.fixes import FixSettings, Grant

# A fix's id, and those of the fixes that it is a form of. `fixes.allow` and `fixes.off` know it by each.
Permission = tuple[str, ...]


@dataclass(frozen=True)
class FixRights:
    settings: FixSettings
    operators: tuple[str, ...]
    access: ReadAccess

    def why_off(self, fix_ids: Permission) -> str | None:
        if self.settings.read_only:
            return "I am set to read only, so I change nothing in Airflow (fixes.read_only)."
        off = [each for each in fix_ids if each in self.settings.off]
        return f"The {off[0]} fix is switched off (fixes.off)." if off else None

    async def require_some_right(self, user: str, fix_ids: Permission) -> None:
        """Turns away, without waiting for Airflow, those who may apply this fix nowhere."""
        granted = (who for grant in self._grants(fix_ids) for who in grant.who)
        await self.access.require_among(
            user, (*self.operators, *granted), say("apply the {} fix", fix_ids[0])
        )

    async def require_right(
        self, user: str, fix_ids: Permission, context: FixContext, dag_id: str | None
    ) -> None:
        grants = self._grants(fix_ids)
        tags = await context.tags(dag_id, grants)
        grants = [grant for grant in grants if grant.covers(context.deployment.name, dag_id, tags)]
        exclusive = [grant for grant in grants if grant.only]
        operators = () if exclusive else self.operators
        allowed = (*operators, *(who for grant in exclusive or grants for who in grant.who))
        action = say("apply the {} fix to {}", fix_ids[0], context.name(dag_id or "pools"))
        await self.access.require_among(user, allowed, action)

    def _grants(self, fix_ids: Permission) -> list[Grant]:
        """The grants that include the fix. Raises DeniedError if it is switched off."""
        if reason := self.why_off(fix_ids):
            raise DeniedError(say("{}", reason))
        return [grant for grant in self.settings.allow if not grant.fixes or set(fix_ids) & set(grant.fixes)]
