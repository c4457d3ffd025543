"""`incidents`: what the next person on call needs to know."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.access.incidents import Access
from bot.access.redaction import Screen
from bot.core.blocks import Block, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, counted, person, say
from bot.fixes.pauses import PausedDag
from bot.fixes.service import FixService
from bot.incidents.silences import mutes_in_force, name_of
from bot.incidents.tables import Row, incidents
from bot.incidents.view import IncidentView, is_unfinished, tallies_where
from bot.notify.lists import how_to_open, open_lines, owed_lines, section
from bot.notify.messages import AlertMessages, details
from bot.parsing.words import words
from bot.runtime import Runtime

ENDING_SOON = timedelta(hours=12)


class IncidentsCommand:
    def __init__(self, runtime: Runtime, remedies: FixService, alerts: AlertMessages, access: Access) -> None:
        self._runtime = runtime
        self._remedies = remedies
        self._alerts = alerts
        self._access = access

    async def command(self, conversation: Conversation) -> None:
        typed = [word.lstrip("#").rstrip("?.") for word in words(conversation.value)]
        if len(typed) > 1:
            raise UserError("Write: incidents, or add one deployment or the number of one incident.")
        if typed and typed[0].isdecimal():
            tally = await self._access.to_read(conversation.user, typed[0])
            finding = tally.finding.limited_to(self._runtime.settings.excerpts)
            message = await self._alerts.message(tally, finding)
            more = details(tally) if len(tally.lines) > 1 else ()
            await conversation.reply(replace(message, blocks=(*message.blocks, *more)))
            return
        fleet = self._runtime.fleet
        chosen = [fleet.named(typed[0])] if typed else fleet.deployments
        screen = await self._access.screen(conversation.user)
        await conversation.reply(await self._list([each.name for each in chosen], screen))

    async def _list(self, deployments: Sequence[str], screen: Screen) -> Message:
        runtime = self._runtime
        async with runtime.database.transaction() as transaction:
            everything = await tallies_where(
                transaction, is_unfinished(), incidents.c.deployment.in_(deployments)
            )
            mutes = (await mutes_in_force(transaction, runtime.clock())).rows
        tallies = await screen.tallies(everything)
        paused = await self._remedies.paused_by_bot()
        pauses = await screen.pauses([pause for pause in paused if pause.deployment in deployments])
        shown = await screen.mutes([mute for mute in mutes if mute.deployment in (None, *deployments)])
        wrong = open_lines(runtime, tallies)
        headline = (
            f"{counted(len(wrong), 'incident is', 'incidents are')} open" if wrong else "Nothing is open"
        )
        expected = [_expected_line(mute) for mute in shown if mute.cause]
        return Message(
            say("*{}.*", headline),
            (
                *section("Open", wrong),
                *loose_ends(runtime, tallies, pauses, shown),
                *section("Expected", expected, most=5),
                *([Note(how_to_open(runtime, tallies))] if tallies else []),
            ),
        )


def loose_ends(
    runtime: Runtime, tallies: Sequence[IncidentView], pauses: Sequence[PausedDag], mutes: Sequence[Row]
) -> tuple[Block, ...]:
    now = runtime.clock()
    paused = [
        say(
            "`{}`, by {} {} ago{}",
            runtime.fleet.named(pause.deployment).qualify(pause.dag_id),
            person(pause.by),
            now - pause.since,
            _because(pause.reason),
        )
        for pause in pauses
    ]
    timed = [mute for mute in mutes if mute.until]
    soon = [_mute_line(mute) for mute in timed if mute.until - now <= ENDING_SOON]
    later = [_mute_line(mute) for mute in timed if mute.until - now > ENDING_SOON]
    return (
        *section("Runs still owed", owed_lines(runtime, tallies), most=8),
        *section("Left paused", paused, most=5),
        *section("Mutes about to end", soon, most=5),
        *section("Other mutes" if soon else "Mutes", later, most=5),
    )


def _mute_line(mute: Row) -> Text:
    return say(
        "`{}` until {}, by {}{}", name_of(mute), mute.until, person(mute.author), _because(mute.reason)
    )


def _expected_line(mute: Row) -> Text:
    return say("`{}` on `{}`, by {}{}", mute.cause, mute.pattern, person(mute.author), _because(mute.reason))


def _because(reason: str) -> str:
    return f": {reason}" if reason else ""
