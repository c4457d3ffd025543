"""Which handler answers a command, a button or a form."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.chat.ports import Conversation
from bot.errors import UserError
from bot.typed import LONGEST_COMMAND, spellings, straightened, with_schemes

# A handler raises UserError to refuse; the message goes privately to the person who asked.
Handler = Callable[[Conversation], Awaitable[None]]
Topic = Literal["Ask", "Fix", "Alerts"]


@dataclass(frozen=True)
class Command:
    name: str
    handler: Handler
    topic: Topic
    example: str  # what follows the name
    purpose: str
    opens_form: bool = False


@dataclass
class Router:
    commands: dict[str, Command] = field(default_factory=dict)
    actions: dict[str, Handler] = field(default_factory=dict)

    def add_command(self, command: Command) -> None:
        self.commands[command.name] = command

    def add_action(self, name: str, handler: Handler) -> None:
        """Handle the buttons and forms whose action is `name`, or begins with `name:`."""
        self.actions[name] = handler

    def handler_for(self, action: str) -> Handler | None:
        return self.actions.get(action.partition(":")[0])

    def command_in(self, text: str) -> tuple[Command, str]:
        """The command that was typed and what follows its name. A lone name or link is a `why`."""
        if len(text) > LONGEST_COMMAND:
            raise UserError(
                f"That is longer than the {LONGEST_COMMAND:,} characters that a command may have."
            )
        first, *rest = with_schemes(straightened(text)).split(maxsplit=1) or ["help"]
        name = (spellings(first) or ["help"])[-1].lower().lstrip("-").replace("_", "-")
        if name in self.commands:
            return self.commands[name], "".join(rest)
        near = process.extractOne(
            name, list(self.commands), scorer=OSA.distance, score_cutoff=1 + len(name) // 6
        )
        if near:
            raise UserError(f"I have no command {first}. Did you mean {near[0]}?")
        if rest:
            raise UserError(f"I have no command {first}. Try help for the list.")
        return self.commands["why"], first
