"""Which handler answers a command, a button or a form."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from rapidfuzz import process
from rapidfuzz.distance import OSA

from bot.chat.intents import (
    has_thanks,
    is_courtesy,
    is_remark,
    order_in,
    question_behind,
    question_in,
    without_courtesies,
)
from bot.core.blocks import Button, Buttons, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, say
from bot.parsing.sentences import words_of
from bot.parsing.words import LONGEST_COMMAND, spellings, straightened, with_schemes

RUN_COMMAND = "command"  # the action of a button whose value is a whole command

# A handler raises UserError to refuse; the message goes privately to the person who asked.
Handler = Callable[[Conversation], Awaitable[None]]
Topic = Literal["Ask", "Fix", "Alerts"]
Takes = Literal["nothing", "run", "run-and-task", "dates", "reason", "slots"]  # after the DAG or pool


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
        self.commands |= {command.name: command for command in commands}
        self.actions |= actions

    def add_command(self, command: Command) -> None:
        self.commands[command.name] = command

    def add_action(self, name: str, handler: Handler) -> None:
        """Handle the buttons and forms whose action is `name`, or begins with `name:`."""
        self.actions[name] = handler

    def handler_for(self, action: str) -> Handler | None:
        return self.actions.get(action.partition(":")[0])

    def command_in(self, text: str) -> tuple[Command, str]:
        """The command that was typed or that a sentence asks for, and the words that say what it is about."""
        if len(text) > LONGEST_COMMAND:
            raise UserError(
                f"That is longer than the {LONGEST_COMMAND:,} characters that a command may have."
            )
        whole = with_schemes(straightened(text))
        text = without_courtesies(whole)
        if is_courtesy(whole):
            is_thankful = has_thanks(whole) or (whole.startswith(":") or whole.lower().startswith("ok"))
            return (_THANKS if is_thankful else self.commands["help"]), ""
        first, *others = text.split(maxsplit=1)
        name, rest = (spellings(first) or ["help"])[-1].lower().lstrip("-").replace("_", "-"), "".join(others)
        if name in self.commands:
            return self.commands[question_behind(name, rest, self.commands) or name], rest
        if order := order_in(text, self.commands):
            return self.commands[order[0]], order[1]
        is_english = any(word.is_ordinary for word in words_of(first))
        near = process.extractOne(
            name, list(self.commands), scorer=OSA.distance, score_cutoff=1 + len(name) // 6
        )
        if near and not is_english:
            raise UserError(f"I have no command {first}. Did you mean {near[0]}?")
        is_thankful = has_thanks(whole) and "?" not in whole
        if (asked := question_in(text, self.commands)) and not (is_thankful and is_remark(text)):
            return self.commands[asked], text
        if is_thankful:
            return _THANKS, ""
        if not rest or any("://" in word.name for word in words_of(text)):
            return self.commands["why"], text
        if is_english:
            raise UserError("I found no question or order in that, so I did nothing. Try help for examples.")
        raise UserError(f"I have no command {first}. Try help for the list.")


def confirmation(command: Command, line: str, note: Text = Text()) -> Message:  # noqa: B008 - frozen
    """Shows a whole command, with the button that runs it."""
    label = "Show the preview" if command.opens_form else command.name.capitalize()
    button = Buttons((Button(label, RUN_COMMAND, line[:2000], style="primary"),))
    return Message(say("`{}` needs your confirmation.", line), (*([Note(note)] if note else ()), button))


async def _you_are_welcome(conversation: Conversation) -> None:
    await conversation.reply(Message(say("Any time.")))


_THANKS = Command("thanks", _you_are_welcome, "Ask", "", "")
