"""Turns a sentence, or a command that leans on its thread, into commands as `help` shows them.

A question is answered at once. A fix or a mute that had to be worked out is shown first, with a button.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.access.readers import ReadAccess
from bot.chat.commands.mute import length_and_reason
from bot.chat.router import RUN_COMMAND, Command, Request, Router, confirmation
from bot.chat.threads import Thread, Threads
from bot.core.blocks import Button, Buttons, Message, Note
from bot.core.errors import UserError
from bot.core.ports import Conversation
from bot.core.text import Text, code, listing, say
from bot.deployments.fleet import Fleet
from bot.parsing.arguments import before_the_reason, is_plain, reason_in
from bot.parsing.recognition import Recognised, Target, recognise
from bot.parsing.run_dates import runs_meant
from bot.parsing.sentences import Sentence, sentence_of, words_of
from bot.parsing.vocabulary import CONJUNCTIONS, DAYS, NEGATIONS, THE_WHOLE
from bot.parsing.words import as_one_word, words

MOST_CHOICES = 10

_ASKS_FOR_ALL = THE_WHOLE | {"open", "muted"}
_ASKS_WHAT_IS_WRONG = re.compile(r"(?i)(what|which)('?s| is| are| has)? (fail|broke|stuck|red|late|going on)")


@dataclass(frozen=True)
class Interpreter:
    router: Router
    fleet: Fleet
    access: ReadAccess
    threads: Threads
    mask: Callable[[str], str]

    async def interpret(self, conversation: Conversation, command: Command) -> list[Request]:
        if command.name in ("help", "thanks"):
            return [(command, conversation.value)]
        thread = await self.threads.at(conversation.place)
        one = _Interpretation(**vars(self), conversation=conversation, command=command, thread=thread)
        return await one.requests()


@dataclass(frozen=True)
class _Interpretation(Interpreter):
    """The interpreter at work on one message."""

    conversation: Conversation
    command: Command
    thread: Thread

    @property
    def text(self) -> str:
        return self.conversation.value

    @property
    def as_typed(self) -> list[Request]:
        return [(self.command, self.text)]

    async def requests(self) -> list[Request]:
        if self.command.takes == "reason":
            return await self._with_reason()
        if self.command.takes == "dates" and "{" in self.text:  # JSON is no sentence
            return self.as_typed
        sentence = sentence_of(self.text)
        if self.command.name in ("status", "incidents"):
            return await self._overview(sentence)
        if self.command.takes == "slots":
            return await self._pool(sentence)
        if self._is_plain(sentence):
            return self.as_typed
        return await (self._fix if self.command.opens_form else self._question)(sentence)

    def _is_plain(self, sentence: Sentence) -> bool:
        """In a thread about DAGs, a bare name may be a task of theirs, so it is looked up."""
        if not sentence.words:
            return self.thread == Thread() and self.command.name != "why"
        if self.thread.dags and "/" not in sentence.words[0].name:
            return False
        return is_plain(sentence, self.command.takes, is_fix=self.command.opens_form)

    async def _recognise(self, sentence: Sentence) -> tuple[Fleet, Recognised]:
        fleet = await self.access.fleet_for(self.conversation.user, self.fleet)
        aliases = self.access.settings.reports.aliases if self.command.name == "eta" else ()
        subject = self.thread.dags[0] if len(self.thread.dags) == 1 else None
        found = await recognise(fleet, sentence, subject, aliases)
        if subject and any(each.name == subject.name for each in found.targets):
            await self.access.require_reader(
                self.conversation.user, fleet.named(subject.deployment or ""), subject.dag_id
            )
        # In the thread of a grouped alert, a DAG that is named has the alert's run.
        members = {name: each for each in self.thread.dags for name in (each.name, each.dag_id)}
        targets = [
            each if each.run_id or each.task_id else members.get(each.name, each) for each in found.targets
        ]
        return fleet, replace(found, targets=targets)

    async def _question(self, sentence: Sentence) -> list[Request]:
        name = self.command.name
        if name == "eta" and self.access.settings.reports.alias_for(self.text):
            return self.as_typed
        fleet, found = await self._recognise(sentence)
        if name == "eta" and found.unused and sentence.is_terse and not (found.near or self.thread.dags):
            return self.as_typed  # an asset's name may have spaces
        targets = found.targets
        counts = [word.name for word in sentence.words if word.name.isdecimal()]
        tail = counts[-1:] if self.command.takes == "count" else sentence.options
        if name == "why":
            targets = [(await self._at_its_time(fleet, each, sentence) or [each])[0] for each in targets]
            if sentence.is_terse and found.unused and len(targets) == 1 and not self.thread.dags:
                # As in `why my_dag RUN TASK`, whose answer lists the runs or tasks that there are.
                rest = [word.name for word in sentence.words[found.end :]]
                return [(self.command, " ".join(map(as_one_word, (targets[0].name, *rest, *tail))))]
        if targets:
            return [
                (self.command, line) for line in dict.fromkeys(self._line(each, tail) for each in targets)
            ]
        if not (found.near or self.thread.dags):
            if name == "audit":
                return [(self.command, "")]
            if name == "why" and self.thread.incident and not sentence.has(_ASKS_FOR_ALL):
                return [(self.router.commands["incidents"], str(self.thread.incident))]
            if name in ("why", "check") and (sentence.has(THE_WHOLE) or _ASKS_WHAT_IS_WRONG.match(self.text)):
                return [(self.router.commands["status"], self._deployments_in(sentence))]
        return await self._ask_which(found, tail)

    async def _fix(self, sentence: Sentence) -> list[Request]:
        name = self.command.name
        usage = f"Write: {name} {self.command.example}"
        if sentence.has(NEGATIONS):
            raise UserError(f"I cannot tell what that rules out, so I changed nothing. {usage}")
        fleet, found = await self._recognise(sentence)
        tail, unused, targets = list(sentence.options), found.unused, found.targets
        if self.command.takes == "dates":
            dates = [word for word in sentence.words if word.lower in DAYS or word in unused]
            tail, unused = [*(word.name for word in dates), *tail], []
            # The thread's task is not the work of a whole backfill.
            named = {word.lower for word in sentence.words}
            tail += [each.task_id for each in targets if each.task_id and each.task_id.lower() in named]
        elif self.command.takes in ("run", "run-and-task"):
            targets = [await self._one_run(fleet, each, sentence) for each in targets]
            unused = [word for word in unused if not word.day and word.weekday is None]
        if not targets:
            return await self._ask_which(found, tail)
        left_out = say("I left out {}.", listing(code(word.name) for word in unused)) if unused else Text()
        return await self._offer((self._line(each, tail) for each in targets), left_out)

    async def _at_its_time(self, fleet: Fleet, target: Target, sentence: Sentence) -> list[Target] | None:
        """The target in each run from the time that the sentence names. None if that changes nothing."""
        if not target.deployment or sentence.run_id or any(word.is_run_id for word in sentence.words):
            return None
        if any(word.weekday is not None and word.name == target.run_id for word in sentence.words):
            return None  # the run is called so
        deployment = fleet.named(target.deployment)
        await self.access.require_reader(self.conversation.user, deployment, target.dag_id)
        runs = await runs_meant(deployment, target.dag_id, sentence)
        if runs is None or target.run_id in runs:
            return None
        task_id = None if target in self.thread.dags else target.task_id
        return [replace(target, run_id=run_id, task_id=task_id) for run_id in runs]

    async def _one_run(self, fleet: Fleet, target: Target, sentence: Sentence) -> Target:
        runs = await self._at_its_time(fleet, target, sentence)
        if runs is None or len(runs) == 1:
            return runs[0] if runs else target
        ids = listing((each.run_id or "" for each in runs), most=5)
        then = f"several runs from then: {ids}" if runs else "no failed run from then"
        raise UserError(f"{target.name} has {then}. Write: {self.command.name} {target.name} RUN_ID")

    async def _with_reason(self) -> list[Request]:
        """Names count only at the start: the reason may well mention another DAG."""
        typed = words_of(self.text)
        head = before_the_reason(typed)
        first = typed[0] if typed else None
        is_list = head.has(CONJUNCTIONS) or (head.is_listed_after(1) and head.words[1].is_id)
        names_one = first is not None and (first.may_be_name or "*" in first.typed) and not is_list
        if names_one and (len(head.words) < 2 or typed[0].is_id):
            return self.as_typed
        if not typed and self.thread == Thread():
            return self.as_typed
        if first and first.lower in NEGATIONS:
            raise UserError(f"I changed nothing. Write: {self.command.name} {self.command.example}")
        found = Recognised([], [])
        # A mute is most needed while Airflow is down.
        with suppress(*([UserError] if names_one else [])):
            _, found = await self._recognise(head)
        if names_one and (found.end < 2 or len(found.targets) > 1):
            return self.as_typed
        targets, tail = found.targets, reason_in(typed[found.end :])
        if not (targets or self.thread.dags) and not self.command.opens_form:
            targets = [
                Target(f"{self.thread.deployment}/{each}") for each in self.thread.others[:MOST_CHOICES]
            ]
        if not targets:
            return await self._ask_which(found, tail)
        return await self._offer((self._line(each, tail) for each in targets), self._length_of(tail))

    def _length_of(self, tail: Sequence[str]) -> Text:
        if self.command.name != "mute":
            return Text()
        return say("The mute lasts {}.", length_and_reason(words(" ".join(tail)))[0])

    async def _overview(self, sentence: Sentence) -> list[Request]:
        name = self.command.name
        if sentence.words and sentence.is_terse:
            return self.as_typed
        given = [word for word in sentence.words if not word.is_ordinary and word.lower not in _ASKS_FOR_ALL]
        if deployments := self._deployments_in(sentence):
            given = [word for word in given if not self.fleet.find(word.name)]
        if name == "status" and given:  # "status of my_dag"
            return await replace(self, command=self.router.commands["why"])._question(sentence)
        numbers = " ".join(word.name for word in given if word.name.lstrip("#").isdecimal())
        own = self.thread.deployment if name == "status" else self.thread.incident
        default = "" if own is None or sentence.has(_ASKS_FOR_ALL) else str(own)
        return [(self.command, numbers or deployments or default)]

    def _deployments_in(self, sentence: Sentence) -> str:
        return " ".join(word.name for word in sentence.words if self.fleet.find(word.name))

    async def _pool(self, sentence: Sentence) -> list[Request]:
        given = [word for word in sentence.words if not word.is_ordinary and word.lower != "slots"]
        if self.thread.pool is None or any(word.may_be_name for word in given):
            return self.as_typed
        pool = as_one_word(f"{self.thread.deployment}/{self.thread.pool}")
        return await self._offer([" ".join([pool, *(word.name for word in given)])], Text())

    def _line(self, target: Target, tail: Sequence[str]) -> str:
        """What follows the command's name, as `help` shows it."""
        takes, parts = self.command.takes, [target.name]
        if self.command.name == "why":
            parts += ["--run", target.run_id] if target.run_id else []
            parts += ["--task", target.task_id] if target.task_id else []
        elif takes in ("run", "run-and-task"):
            parts += filter(None, [target.run_id, None if takes == "run" else target.task_id])
        return " ".join([*map(as_one_word, parts), *tail])

    async def _offer(self, lines: Iterable[str], note: Text) -> list[Request]:
        """Shows each command with a button, and runs none."""
        for line in dict.fromkeys(lines):
            shown = f"{self.command.name} {self.mask(line)}"
            await self.conversation.reply(confirmation(self.command, shown, note))
        return []

    async def _ask_which(self, found: Recognised, tail: Sequence[str]) -> list[Request]:
        user, name = self.conversation.user, self.command.name
        known = self.thread.dags
        if not (known or found.near or self.command.takes == "reason" or self.command.opens_form):
            known = await self.threads.dags_in_trouble(MOST_CHOICES)
        choices = [Target(each) for each in found.near if all(each != other.dag_id for other in known)]
        for each in known[:MOST_CHOICES]:
            deployment = self.fleet.named(each.deployment or "")
            choices += [] if await self.access.hidden_from(user, deployment, [each.dag_id]) else [each]
        buttons = tuple(
            Button(each.name, RUN_COMMAND, f"{name} {self._line(each, tail)}"[:2000]) for each in choices
        )
        more = f"This thread is about {len(known)} DAGs. " if len(known) > MOST_CHOICES else ""
        hint = say("{}Name one, as in `{} my_dag`. {}", more, name, self._length_of(tail))
        question = say("Which DAG shall I {}?", name) if self.command.takes == "reason" else say("Which DAG?")
        await self.conversation.reply(
            Message(question, (*([Buttons(buttons)] if buttons else ()), Note(hint)))
        )
        return []
