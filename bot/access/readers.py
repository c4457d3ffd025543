"""Who may read about which DAG. Whatever cannot be checked is denied."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from bot.access.restrictions import Tags, has_readers, hidden_among, restriction_on
from bot.airflow.queries import GetDag
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.core.text import Text, join, person, say
from bot.deployments.fleet import Deployment, Fleet
from bot.evidence.query import Unreadable
from bot.settings.model import Settings

MayRead = Callable[[str | None, Tags], bool]  # of a DAG's id and tags


class Local(Enum):
    USER = "Whoever runs the program here. They hold its Airflow login, so nothing is withheld from them."


Person = str | Local  # a user's id, as the settings spell it


class DeniedError(UserError):
    """`text` is the message, with the people to ask as names that can be clicked."""

    def __init__(self, text: Text) -> None:
        super().__init__(str(text))
        self.text = text


class UncheckedError(DeniedError):
    """The chat could not say who the person is."""


class People(Protocol):
    """The part of the chat's directory that rights depend on."""

    async def is_among(self, user: str, users_and_groups: tuple[str, ...]) -> bool: ...

    async def is_outsider(self, user: str) -> bool: ...


class PeopleById:
    """For a front end with no chat to ask: a person counts by their own id, and is in no group."""

    async def is_among(self, user: str, users_and_groups: tuple[str, ...]) -> bool:
        return user in users_and_groups

    async def is_outsider(self, user: str) -> bool:
        return False


@dataclass(frozen=True)
class ReadAccess:
    """People from another organisation may read nothing."""

    settings: Settings
    people: People = field(default_factory=PeopleById)

    async def readable_by(self, user: Person, deployment: str) -> MayRead:
        """A test that needs no further request, for long lists."""
        if user is Local.USER:
            return lambda *_: True
        await self.require_insider(user)
        if not has_readers(self.settings, deployment) or await self.is_operator(user):
            return lambda *_: True
        listed = [rule for rule in self.settings.fixes.readers if await self._is_among(user, rule.who)]
        return lambda dag_id, tags: restriction_on(self.settings, deployment, dag_id, tags).admits(
            listed.__contains__
        )

    async def require_reader(
        self, user: Person, deployment: Deployment, dag_id: str | None, *, existed: bool = False
    ) -> None:
        """A DAG that `existed` and is gone may have had any tags.

        The refusal does not name the DAG, which the user may have reached by an alias or a button.
        """
        if user is Local.USER:
            return
        tags = await self._tags(deployment, dag_id, existed=existed)
        if (await self.readable_by(user, deployment.name))(dag_id, tags):
            return
        doubt = " while Airflow does not tell me its tags" if tags is None else ""
        subject = say("that DAG{}", doubt) if dag_id else say("the `{}` deployment", deployment.name)
        rules = restriction_on(self.settings, deployment.name, dag_id, tags).certain
        allowed = (*(who for rule in rules for who in rule.who), *self.settings.operators)
        await self.require_among(user, allowed, say("read about {}", subject))

    async def hidden_from(self, user: Person, deployment: Deployment, dag_ids: Collection[str]) -> set[str]:
        """Those of the DAGs that the user may not read about."""
        if user is Local.USER:
            return set()
        may_read = await self.readable_by(user, deployment.name)
        return await hidden_among(
            self.settings, deployment, dag_ids, lambda dag_id, tags, _owners: may_read(dag_id, tags)
        )

    async def fleet_for(self, user: Person, fleet: Fleet) -> Fleet:
        """The fleet, such that no search of it suggests a DAG that the user may not read about."""
        deployments = [
            replace(
                each, rule_config=replace(each.rule_config, may_read=await self.readable_by(user, each.name))
            )
            for each in fleet.deployments
        ]
        return replace(fleet, deployments=tuple(deployments))

    async def is_operator(self, user: str) -> bool:
        return await self._is_among(user, self.settings.operators)

    async def require_insider(self, user: str) -> None:
        try:
            is_outsider = await self.people.is_outsider(user)
        except ChatError as error:
            raise _unchecked("which organisation you are in", error) from error
        if is_outsider:
            raise DeniedError(say("People from another organisation cannot use this bot."))

    async def require_among(self, user: str, allowed: tuple[str, ...], action: Text) -> None:
        """`allowed` holds users and groups. `action` completes "You are not allowed to"."""
        await self.require_insider(user)
        allowed = tuple(dict.fromkeys(allowed))
        if not allowed:
            hint = "Whoever runs this bot can name operators in `DAGMEDIC_OPERATORS`."
            raise DeniedError(say("Nobody is allowed to {} yet. " + hint, action))
        try:
            is_allowed = await self.people.is_among(user, allowed)
        except ChatError as error:
            raise _unchecked("who is in the allowed groups", error) from error
        if not is_allowed:
            whom = join(map(person, allowed[:5]), " or ")
            raise DeniedError(say("You are not allowed to {}. Ask {}.", action, whom))

    async def _is_among(self, user: str, allowed: tuple[str, ...]) -> bool:
        try:
            await self.require_among(user, allowed, Text())
        except DeniedError:
            return False
        return True

    async def _tags(self, deployment: Deployment, dag_id: str | None, *, existed: bool) -> Tags:
        """Airflow is asked only when a rule depends on tags."""
        rules = self.settings.fixes.readers
        if dag_id is None or not any(rule.tags and rule.covers_deployment(deployment.name) for rule in rules):
            return ()
        try:
            dag = await deployment.reader.read(GetDag(dag_id))
        except UserError:
            return None
        if isinstance(dag, Unreadable):
            return () if dag.reason == "missing" and not existed else None
        return dag.tags


def _unchecked(question: str, error: ChatError) -> UncheckedError:
    return UncheckedError(say("Slack could not tell me {} (`{}`), so I must refuse.", question, error.code))
