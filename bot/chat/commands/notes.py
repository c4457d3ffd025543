"""The note on what mended an incident, which is shown when the same happens again."""

from dataclasses import dataclass

from bot.chat.router import Handler
from bot.core.blocks import Form, Note, Paragraph, TextInput
from bot.core.masking import Masker
from bot.core.ports import Conversation
from bot.core.text import Text, say
from bot.incidents.access import IncidentAccess
from bot.incidents.precedents import LONGEST_NOTE
from bot.incidents.tables import occurrences
from bot.incidents.view import IncidentView
from bot.notify.messages import ADD_NOTE
from bot.store.database import Database

_SAVE = "save-note"


def note_form(view: IncidentView, title: str, text: Text, typed: str = "") -> Form:
    blocks = (
        Paragraph(text),
        TextInput("note", "What mended it?", typed, optional=True),
        Note(say("I show this the next time that it happens.")),
    )
    return Form(title, blocks, "Save note", _SAVE, view.reference)


@dataclass(frozen=True)
class NoteButtons:
    database: Database
    masker: Masker
    access: IncidentAccess

    @property
    def actions(self) -> dict[str, Handler]:
        return {ADD_NOTE: self._ask, _SAVE: self._save}

    async def _ask(self, conversation: Conversation) -> None:
        view = await self.access.to_silence(conversation.user, conversation.value)
        await conversation.show_form(note_form(view, "Add a note", say("Incident {}", view.incident.id)))

    async def _save(self, conversation: Conversation) -> None:
        view = await self.access.to_silence(conversation.user, conversation.value)
        note = " ".join(self.masker.mask("\n".join(conversation.inputs.get("note", ()))).split())
        if len(note) > LONGEST_NOTE:
            too_long = say("That is too long. A note has {} characters at most.", LONGEST_NOTE)
            await conversation.show_form(note_form(view, "Add a note", too_long, note))
        elif note:
            async with self.database.transaction() as transaction:
                ended = occurrences.update().where(view.covers, occurrences.c.state != "open")
                await transaction.execute(ended.values(note=note))
