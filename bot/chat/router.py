"""Which handler answers a command, a button or a form."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from bot.core.blocks import Button, Buttons, Message, Note
from bot.core.ports import Conversation
from bot.core.text import Text, say
from bot.parsing.intents import Takes, intent_of

RUN_COMMAND = "command"  # the action of a button whose value is a whole command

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
    takes: Takes = "nothing"
    phrases: str | None = None  # a regular expression for other ways to order it; its group is the object


Request = tuple[Command, str]  # the command, and what follows its name


async def _as_typed(conversation: Conversation, command: Command) -> list[Request]:
    return [(command, conversation.value)]


async def _always_new(_message: str) -> bool:
    return True


@dataclass
class Router:
    commands: dict[str, Command] = field(default_factory=dict)
    actions: dict[str, Handler] = field(default_factory=dict)
    # Gives the commands that are meant. When it gives none, it has replied itself.
    interpret: Callable[[Conversation, Command], Awaitable[list[Request]]] = _as_typed
    # True the first time that it is asked about a message.
    is_new: Callable[[str], Awaitable[bool]] = _always_new

    def add(self, commands: Iterable[Command], actions: Mapping[str, Handler]) -> None:
        """An action's handler also takes the buttons and forms whose action begins with its name and `:`."""
        self.commands |= {command.name: command for command in commands}
        self.actions |= actions

    def handler_for(self, action: str) -> Handler | None:
        return self.actions.get(action.partition(":")[0])

    def command_in(self, text: str) -> tuple[Command, str]:
        """The command that was typed or that a sentence asks for, and the words that say what it is about."""
        name, rest = intent_of(text, self.commands)
        return _THANKS if name == "thanks" else self.commands[name], rest


def confirmation(command: Command, line: str, note: Text = Text()) -> Message:  # noqa: B008 - frozen
    """Shows a whole command, with the button that runs it."""
    label = "Show the preview" if command.opens_form else command.name.capitalize()
    button = Buttons((Button(label, RUN_COMMAND, line[:2000], style="primary"),))
    return Message(say("`{}` needs your confirmation.", line), (*([Note(note)] if note else ()), button))


async def _you_are_welcome(conversation: Conversation) -> None:
    await conversation.reply(Message(say("Any time.")))


_THANKS = Command("thanks", _you_are_welcome, "Ask", "", "")
