"""Who may apply which fix, and who may read about which DAG. Whatever cannot be checked is denied."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.access.readers import DeniedError
from bot.access.restrictions import Tags, has_readers, restriction_on
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.core.text import Text, join, person, say
from bot.fixes.context import FixContext
from bot.runtime import Runtime
from bot.settings.fixes import Grant, Scope

__all__ = ["DeniedError", "Rights", "tags_for"]


async def tags_for(
    site: FixContext, dag_id: str | None, scopes: tuple[Scope, ...], *, existed: bool = False
) -> tuple[str, ...]:
    """Airflow is asked only when a rule depends on tags."""
    name = site.deployment.name
    if dag_id is None or not any(scope.tags and scope.covers_deployment(name) for scope in scopes):
        return ()
    dag = await (site.read if existed else site.find)(GetDag(dag_id), f"the tags of {site.name(dag_id)}")
    return dag.tags if dag else ()


@dataclass(frozen=True)
class Rights:
    runtime: Runtime

    def why_off(self, fix_id: str) -> str | None:
        settings = self.runtime.settings.fixes
        if settings.read_only:
            return "I am set to read only, so I change nothing in Airflow (fixes.read_only)."
        return f"The {fix_id} fix is switched off (fixes.off)." if fix_id in settings.off else None

    async def require_some_right(self, user: str, fix_id: str) -> None:
        """Turns away, without waiting for Airflow, those who may apply this fix nowhere."""
        if reason := self.why_off(fix_id):
            raise DeniedError(say("{}", reason))
        granted = (who for grant in self._grants(fix_id) for who in grant.who)
        allowed = (*self.runtime.settings.operators, *granted)
        await self._require(user, allowed, say("apply the {} fix", fix_id))

    async def require_right(self, user: str, fix_id: str, site: FixContext, dag_id: str | None) -> None:
        if reason := self.why_off(fix_id):
            raise DeniedError(say("{}", reason))
        tags = await tags_for(site, dag_id, self._grants(fix_id))
        grants = [grant for grant in self._grants(fix_id) if grant.covers(site.deployment.name, dag_id, tags)]
        exclusive = [grant for grant in grants if grant.only]
        operators = () if exclusive else self.runtime.settings.operators
        allowed = (*operators, *(who for grant in exclusive or grants for who in grant.who))
        await self._require(
            user, allowed, say("apply the {} fix to {}", fix_id, site.name(dag_id or "pools"))
        )

    async def require_reader(
        self, user: str, site: FixContext, dag_id: str | None, *, existed: bool = False
    ) -> None:
        """A DAG that `existed` and is gone may have had any tags.

        The refusal does not name the DAG, which the user may have reached by an alias or a button.
        """
        settings, doubt = self.runtime.settings, Text()
        tags: Tags
        try:
            tags = await tags_for(site, dag_id, settings.fixes.readers, existed=existed)
        except UserError:
            tags, doubt = None, say(" while Airflow does not tell me its tags")
        if (await self.readable_by(user, site.deployment.name))(dag_id, tags):
            return
        rules = restriction_on(settings, site.deployment.name, dag_id, tags).certain
        subject = say("that DAG{}", doubt) if dag_id else say("the `{}` deployment", site.deployment.name)
        readers = (who for rule in rules for who in rule.who)
        await self._require(user, (*readers, *settings.operators), say("read about {}", subject))

    async def readable_by(self, user: str, deployment: str) -> Callable[[str | None, Tags], bool]:
        """`require_reader` as a test of a DAG's id and tags, for long lists."""
        await self.require_insider(user)
        settings = self.runtime.settings
        if not has_readers(settings, deployment) or await self.is_operator(user):
            return lambda *_: True
        listed = [rule for rule in settings.fixes.readers if await self._passes(user, rule.who)]
        return lambda dag_id, tags: restriction_on(settings, deployment, dag_id, tags).admits(
            listed.__contains__
        )

    async def is_operator(self, user: str) -> bool:
        return await self._passes(user, self.runtime.settings.operators)

    async def require_insider(self, user: str) -> None:
        try:
            is_outsider = await self.runtime.directory.is_outsider(user)
        except ChatError as error:
            raise _unchecked("which organisation you are in", error) from error
        if is_outsider:
            raise DeniedError(say("People from another organisation cannot use this bot."))

    def _grants(self, fix_id: str) -> tuple[Grant, ...]:
        grants = self.runtime.settings.fixes.allow
        return tuple(grant for grant in grants if not grant.fixes or fix_id in grant.fixes)

    async def _passes(self, user: str, allowed: tuple[str, ...]) -> bool:
        try:
            await self._require(user, allowed, Text())
        except DeniedError:
            return False
        return True

    async def _require(self, user: str, allowed: tuple[str, ...], deed: Text) -> None:
        await self.require_insider(user)
        allowed = tuple(dict.fromkeys(allowed))
        if not allowed:
            hint = "Whoever runs this bot can name operators in `DAGMEDIC_OPERATORS`."
            raise DeniedError(say("Nobody is allowed to {} yet. " + hint, deed))
        try:
            is_allowed = await self.runtime.directory.is_among(user, allowed)
        except ChatError as error:
            raise _unchecked("who is in the allowed groups", error) from error
        if not is_allowed:
            whom = join(map(person, allowed[:5]), " or ")
            raise DeniedError(say("You are not allowed to {}. Ask {}.", deed, whom))


def _unchecked(question: str, error: ChatError) -> DeniedError:
    return DeniedError(say("Slack could not tell me {} (`{}`), so I must refuse.", question, error.code))
