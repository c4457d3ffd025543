"""`incidents`: what the next person on call needs to know."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat.router import Command, Handler
from bot.core.blocks import Message
from bot.core.clock import Clock
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, counted, person, say
from bot.deployments.fleet import Fleet
from bot.fixes.model import FixRequest, Step, in_state
from bot.fixes.pauses import paused_dags
from bot.fixes.store import open_requests
from bot.incidents.access import IncidentAccess
from bot.incidents.redaction import Redactor
from bot.incidents.silences import active_silences
from bot.incidents.tables import incidents
from bot.incidents.view import is_unfinished, views_where
from bot.notify.lists import Lists, expected_line, section
from bot.notify.messages import OPEN_PRIVATELY, AlertMessages, details
from bot.parsing.words import words
from bot.store.database import Database


@dataclass(frozen=True)
class IncidentsCommand:
    clock: Clock
    database: Database
    fleet: Fleet
    lists: Lists
    alerts: AlertMessages
    access: IncidentAccess

    @property
    def commands(self) -> list[Command]:
        return [Command("incidents", self._answer, "Alerts", "", "what is open, owed, left paused or muted")]

    @property
    def actions(self) -> dict[str, Handler]:
        return {OPEN_PRIVATELY: self._answer}

    async def _answer(self, conversation: Conversation) -> None:
        typed = [word.lstrip("#").rstrip("?.") for word in words(conversation.value)]
        if len(typed) > 1:
            raise UserError("Write: incidents, or add one deployment or the number of one incident.")
        if typed and typed[0].isdecimal():
            view = await self.access.to_read(conversation.user, typed[0])
            message = await self.alerts.message(view, await self.alerts.finding_of(view))
            more = details(view) if len(view.lines) > 1 else ()
            await conversation.reply(replace(message, blocks=(*message.blocks, *more)))
            return
        chosen = [self.fleet.named(typed[0])] if typed else self.fleet.deployments
        redactor = await self.access.redactor_for(conversation.user)
        await conversation.reply(await self._list([each.name for each in chosen], redactor))

    async def _list(self, deployments: Sequence[str], redactor: Redactor) -> Message:
        async with self.database.transaction() as transaction:
            everything = await views_where(
                transaction, is_unfinished(), incidents.c.deployment.in_(deployments)
            )
            mutes = (await active_silences(transaction, self.clock())).mutes
            paused, fixes = await paused_dags(transaction), await open_requests(transaction)
        under_way = [_fix_line(*each) for each in fixes if await _is_shown(each[1], deployments, redactor)]
        views = await redactor.views(everything)
        paused = [each for each in paused if each.deployment in deployments]
        pauses = [each for each in paused if await redactor.shows_dag(each.deployment, each.dag_id)]
        shown = await redactor.mutes([mute for mute in mutes if mute.deployment in (None, *deployments)])
        wrong = self.lists.open_lines(views)
        headline = (
            f"{counted(len(wrong), 'incident is', 'incidents are')} open" if wrong else "Nothing is open"
        )
        expected = [expected_line(mute) for mute in shown if mute.cause]
        return Message(
            say("*{}.*", headline),
            (
                *section("Open", wrong),
                *section("Fixes under way", under_way, most=5),
                *self.lists.follow_ups(views, pauses, shown),
                *section("Expected", expected, most=5),
                *self.lists.how_to_open(views),
            ),
        )


async def _is_shown(steps: Sequence[Step], deployments: Sequence[str], redactor: Redactor) -> bool:
    dags = {(step.deployment, step.fix.dag_id or "") for step in steps}
    is_here = any(deployment in deployments for deployment, _ in dags)
    return is_here and all([await redactor.shows_dag(*each) for each in dags])


def _fix_line(request: FixRequest, steps: Sequence[Step]) -> Text:
    waiting = len(in_state(steps, "waiting"))
    left = f", {counted(waiting, 'run')} waiting" if waiting else ""
    state, who = (
        "" if request.state == "running" else f", {request.state}",
        person(request.confirmed_by or ""),
    )
    return say(
        "`{}`: {}, by {} at {}{}{}",
        request.fix.remedy,
        request.what,
        who,
        request.confirmed_at,
        left,
        state,
    )
