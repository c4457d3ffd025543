"""The shared parts that incidents, remedies and commands are built on."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.core.clock import Clock
from bot.core.masking import Masker
from bot.core.ports import ChatState, Directory
from bot.deployments.fleet import Fleet
from bot.notify.outbox.queue import Outbox
from bot.runbooks import Library
from bot.settings.model import Settings
from bot.store.database import Database
from bot.store.jobs import Jobs


async def _not_listening() -> ChatState:
    return ChatState("not listening")


@dataclass(frozen=True, kw_only=True)
class Runtime:
    settings: Settings
    clock: Clock
    database: Database
    jobs: Jobs
    outbox: Outbox
    directory: Directory
    fleet: Fleet
    library: Library
    masker: Masker
    chat_state: Callable[[], Awaitable[ChatState]] = _not_listening
