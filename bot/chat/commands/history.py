"""`history`: a DAG's incidents, with their causes and what ended them."""

from dataclasses import dataclass

import sqlalchemy as sa

from bot.chat.router import Command
from bot.core.blocks import Bullets, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation, Directory
from bot.core.text import Text, counted, join, link, quoted, say
from bot.incidents.access import IncidentAccess
from bot.incidents.tables import occurrences, receivers
from bot.incidents.view import IncidentView, runs_of, views_where
from bot.notify.lists import Lists
from bot.notify.messages import link_to_alert
from bot.notify.wording import how_it_ended
from bot.parsing.locate import locate
from bot.parsing.words import words
from bot.settings.model import Settings
from bot.store.database import Database

MOST_SHOWN = 10


@dataclass(frozen=True)
class HistoryCommand:
    settings: Settings
    database: Database
    directory: Directory
    lists: Lists
    access: IncidentAccess

    @property
    def commands(self) -> list[Command]:
        return [
            Command("history", self._answer, "Alerts", "my_dag", "its past incidents, and what ended them")
        ]

    async def _answer(self, conversation: Conversation) -> None:
        typed, user, readers = words(conversation.value), conversation.user, self.access.readers
        if len(typed) != 1:
            raise UserError("Which DAG? Write: history my_dag.")
        located = await locate(await readers.fleet_for(user, self.access.fleet), typed[0])
        deployment, dag_id, column = located.deployment, located.dag_id, occurrences.c
        await readers.require_reader(user, deployment, dag_id)
        its = sa.select(column.incident_id).filter_by(deployment=deployment.name, dag_id=dag_id)
        its = its.where(column.incident_id.is_not(None))
        redactor = await self.access.redactor_for(user)
        async with self.database.transaction() as transaction:
            ids = sorted(set(await transaction.scalars(its)), reverse=True)
            newest = receivers.c.incident_id.in_(ids[:MOST_SHOWN])
            views = await views_where(transaction, newest, receivers.c.dag_id == dag_id)
            private = await redactor.partly_hidden(transaction, deployment.name, ids[:MOST_SHOWN], dag_id)
        name, days = deployment.qualify(dag_id), counted(self.settings.keep_days, "day")
        if not (views or located.exists):
            raise UserError(f"There is no DAG called {name}, and I have no incident of one.")
        views = await redactor.views(sorted(views, key=lambda e: -e.incident.id))
        lines = [await self._line(view, with_note=view.incident.id not in private) for view in views]
        older = [Note(say("{} not shown.", counted(len(ids) - MOST_SHOWN, "older one is", "older ones are")))]
        blocks = (Bullets(tuple(lines)), *(older if ids[MOST_SHOWN:] else ()), *self.lists.how_to_open(views))
        count = counted(len(ids), "incident") if ids else "no incident"
        await conversation.reply(
            Message(say("*{}:* {} in the last {}.", name, count, days), blocks if ids else ())
        )

    async def _line(self, view: IncidentView, *, with_note: bool) -> Text:
        words, runs, number = self.lists.words(view), len(runs_of(view.lines)), f"#{view.incident.id}"
        url = await link_to_alert(self.database, self.directory, view.incident.id)
        last = view.last_to_end
        ending = (
            say("Still open.")
            if view.open
            else say("After {}, {}.", last.ended_at - view.began_at, how_it_ended(last))
        )
        note = view.lead.note if with_note and self.settings.excerpts == "masked" else None
        parts = (
            say(
                "{} {}, `{}`: {}.",
                link(number, url) if url else number,
                view.began_at,
                view.lead.cause,
                words.trouble,
            ),
            f"{runs:,} runs failed." if runs > 1 else "",
            ending,
            say("Note: {}", quoted(note)) if note else "",
        )
        return join(parts, " ")
