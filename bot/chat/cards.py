"""Until service.py builds the parts itself."""

from bot.access import restrictions
from bot.access.readers import ReadAccess
from bot.cards import Cards as _Cards
from bot.cards import Shown
from bot.chat.commands.questions import QuestionCommands
from bot.chat.router import Router
from bot.chat.sharing import SHARED_TIMELINE, Sharing
from bot.fixes.service import FixService
from bot.questions.service import Questions
from bot.runtime import Runtime

__all__ = ["Cards", "Shown", "is_private_to_us"]


class Cards(_Cards):
    def __init__(self, it: Runtime, remedies: FixService) -> None:
        super().__init__(it.settings, it.library, it.database, it.clock, remedies.buttons)
        self._outbox = it.outbox
        questions = Questions(it.settings, it.fleet, it.library, ReadAccess(it.settings, it.directory))
        sharing = Sharing(it.settings, it.fleet, it.database, it.clock, it.outbox, it.directory, self)
        self.asking = QuestionCommands(questions, self, sharing, it.settings.slack.command)

    def install(self, router: Router) -> None:
        router.add((), self.asking.actions)
        self._outbox.register(SHARED_TIMELINE, self.timeline)


async def is_private_to_us(runtime: Runtime, channel: str) -> bool:
    return await restrictions.is_private_to_us(runtime.directory, channel)
