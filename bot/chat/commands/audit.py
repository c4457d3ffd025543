"""`/airflow audit`."""

from bot.access.rights import Rights
from bot.core.blocks import Bullets, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, join, person, say
from bot.fixes.audit import Entry, entries
from bot.fixes.backfill.pacing import latest_by_date
from bot.fixes.batch import ICONS, tally
from bot.fixes.context import FixContexts
from bot.parsing.locate import locate
from bot.parsing.words import spellings, words

MOST_SHOWN = 12
_MOST_READ = 60
_ICONS = {**ICONS, "previewed": "👀", "refused": "🔒", "unknown": "❓", "handed-over": "🔁"}


async def answer_audit(sites: FixContexts, rights: Rights, conversation: Conversation) -> None:
    typed = words(conversation.value)
    if len(typed) > 1:
        raise UserError(f"Write: {sites.runtime.settings.slack.command} audit [my_dag]")
    await rights.require_insider(conversation.user)
    deployment, dag_id = await _named(sites, typed[0]) if typed else (None, None)
    async with sites.runtime.database.transaction() as transaction:
        found = await entries(transaction, deployment=deployment, dag_id=dag_id, most=_MOST_READ)
    shown: list[Entry] = []
    for entry in found:
        if len(shown) < MOST_SHOWN and await _may_read(sites, rights, conversation.user, entry):
            shown.append(entry)
    of = say(" for `{}`", dag_id) if dag_id else Text()
    if not shown:
        await conversation.reply(Message(say("No fix that you may see has been asked{}.", of or " for")))
        return
    export = Note(say("`dagmedic audit` exports every entry, with its preview and each write."))
    await conversation.reply(
        Message(say("*The latest fixes*{}", of), (Bullets(tuple(map(_line, shown))), export))
    )


async def _named(sites: FixContexts, word: str) -> tuple[str | None, str]:
    """A plain name needs no Airflow, which may be down, or may have lost the DAG."""
    name = next(iter(spellings(word)), word)
    if "/" not in name:
        return None, name[:250]
    located = await locate(sites.runtime.fleet, word)
    return located.deployment.name, located.dag_id


async def _may_read(sites: FixContexts, rights: Rights, user: str, entry: Entry) -> bool:
    if not sites.runtime.settings.fixes.readers or await rights.is_operator(user):
        return True
    if entry.order.fix.dag_id is None and not entry.steps:
        return entry.order.asked_by == user  # its words may name any DAG
    try:
        for deployment, dag_id in entry.dags:
            for name in [deployment] if deployment else sites.writers:
                await rights.require_reader(user, sites.look_at(name), dag_id, existed=True)
    except UserError:
        return False
    return True


def _line(entry: Entry) -> Text:
    order = entry.order
    who = say("{} asked", person(order.asked_by))
    if order.confirmed_by:
        is_same = order.confirmed_by == order.asked_by
        who = say("{} and {}confirmed", who, "" if is_same else say("{} ", person(order.confirmed_by)))
    counts = (
        say("{}.", tally(latest_by_date(entry.steps) or entry.steps)) if order.scope and entry.steps else ""
    )
    outcome = join([f"{entry.outcome.capitalize()}.", counts, order.remark], " ")
    subject = join([say("*{}*", order.fix.remedy), order.what], " ")
    return say("{} {}\n{}, {}. {}", _ICONS[order.state], subject, order.asked_at, who, outcome)
