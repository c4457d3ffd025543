"""`/airflow audit`."""

from functools import partial

from bot.chat.router import Command
from bot.core.blocks import Bullets, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, join, person, say
from bot.fixes.audit import AuditLog, Entry
from bot.fixes.backfill.pacing import latest_by_date
from bot.fixes.batch import ICONS, state_counts
from bot.parsing.words import words

_ICONS = {**ICONS, "previewed": "👀", "refused": "🔒", "unknown": "❓", "handed-over": "🔁"}


def audit_command(log: AuditLog, command: str) -> Command:
    handler = partial(_answer, log, command)
    return Command("audit", handler, "Fix", "[my_dag]", "who changed what, and how it ended")


async def _answer(log: AuditLog, command: str, conversation: Conversation) -> None:
    typed = words(conversation.value)
    if len(typed) > 1:
        raise UserError(f"Write: {command} audit [my_dag]")
    dag_id, shown = await log.latest(conversation.user, *typed)
    of = say(" for `{}`", dag_id) if dag_id else Text()
    if not shown:
        await conversation.reply(Message(say("No fix that you may see has been asked{}.", of or " for")))
        return
    export = Note(say("`dagmedic audit` exports every entry, with its preview and each write."))
    await conversation.reply(
        Message(say("*The latest fixes*{}", of), (Bullets(tuple(map(_line, shown))), export))
    )


def _line(entry: Entry) -> Text:
    request = entry.request
    who = say("{} asked", person(request.asked_by))
    if request.confirmed_by:
        is_same = request.confirmed_by == request.asked_by
        who = say("{} and {}confirmed", who, "" if is_same else say("{} ", person(request.confirmed_by)))
    counts = (
        say("{}.", state_counts(latest_by_date(entry.steps) or entry.steps))
        if request.scope and entry.steps
        else ""
    )
    outcome = join([f"{entry.outcome.capitalize()}.", counts, request.remark], " ")
    subject = join([say("*{}*", request.fix.remedy), request.what], " ")
    return say("{} {}\n{}, {}. {}", _ICONS[request.state], subject, request.asked_at, who, outcome)
