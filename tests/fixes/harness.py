"""Fixes on a real store, with Airflow and the chat in memory and a clock that the test moves."""

import asyncio
import math
import re
from contextlib import asynccontextmanager, suppress
from functools import cache

import sqlalchemy as sa

from bot.chat.commands.audit import audit_command
from bot.chat.commands.fixes import FixCommands
from bot.chat.router import Router
from bot.core.blocks import Choice, TextInput
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.evidence import RuleConfig
from bot.diagnosis.findings import Fix
from bot.fixes import audit, own_failures, pauses, store
from bot.fixes.service import FixService
from bot.runbooks import Library
from bot.settings.load import load_settings
from bot.store.jobs import jobs
from bot.store.outbox import DELIVERY_JOB
from tests.fixes.world import World
from tests.support.runtime import (
    HandClock,
    RecordingChat,
    RecordingConversation,
    buttons_of,
    open_runtime,
    settle,
    words_of,
)

ANA, BEN, GUEST = "U0ANA", "U0BEN", "U0GUEST"
OPERATORS = "S0OPERATORS"
_CHANGES_A_FIX = re.compile("(INSERT INTO|UPDATE|DELETE FROM) fix_")


class Killed(asyncio.CancelledError):
    """The process is gone: nothing more reaches the store or Airflow."""


class App:
    def __init__(self, runtime, world, chat):
        self.runtime, self.world, self.chat, self.clock = runtime, world, chat, runtime.clock
        self.deployment = runtime.fleet.deployments[0]
        self.lives = math.inf  # how many more moments the process survives
        self.failed_runs = []  # what a bulk retry is offered
        world.may_die = self._may_die
        alive = runtime.database.transaction

        @asynccontextmanager
        async def transaction():
            self._may_die(counts=False)
            async with alive() as connection:
                statements = []
                sa.event.listen(
                    connection.sync_connection,
                    "before_cursor_execute",
                    lambda *each: statements.append(each[2]),
                )
                yield connection
                # Dying before one commit is the same as dying after the one before.
                self._may_die(counts=any(map(_CHANGES_A_FIX.match, statements)))

        runtime.database.transaction = transaction
        self.restart()

    def _may_die(self, counts=True):
        self.lives -= counts
        if self.lives < 0:
            raise Killed

    def restart(self):
        runtime, self.lives, self.router = self.runtime, math.inf, Router()
        writers = {each.name: each.reader for each in runtime.fleet.deployments}
        parts = ("settings", "clock", "database", "jobs", "outbox", "directory", "fleet", "masker")
        self.fixes = fixes = FixService(
            writers=writers, failed_runs=self._failed_runs, **{name: getattr(runtime, name) for name in parts}
        )
        for name in ("", *writers):
            runtime.jobs.register(store.fix_job(name), fixes.executor.run, at_once=8)
            runtime.jobs.register(pauses.pause_job(name), fixes.pauses.check)
        runtime.jobs.register(store.UNSEEN_JOB, fixes.executor.copy_if_unseen)
        runtime.outbox.register(store.FIX_MESSAGE, fixes.executor.render)
        # So that a slow machine does not change whether a refusal comes in a form.
        chat = FixCommands(fixes.workflow, patience_seconds=60)
        self.router.add([*chat.commands(), audit_command(fixes.audit, "/airflow")], chat.actions())

    async def _failed_runs(self, _key):
        return self.failed_runs

    async def dying_after(self, moments, work):
        """A moment is a commit that changes a fix, or either end of a write. Says whether it died."""
        self.lives = moments
        with suppress(Killed):
            await work
        has_died = self.lives < 0
        await asyncio.gather(*self.runtime.jobs._tasks(), return_exceptions=True)
        self.restart()
        return has_died

    async def ask(self, line, user=ANA):
        """The form that the command leaves open, or else its private reply."""
        command, text = self.router.command_in(line)
        return await self._talk(command.handler, RecordingConversation(user, text))

    async def click(self, on, label=None, user=ANA):
        button = next(each for each in buttons_of(on) if each.label.startswith(label)) if label else on
        return await self._talk(
            self.router.handler_for(button.action), RecordingConversation(user, button.value)
        )

    async def submit(self, form, user=ANA, **typed):
        """What the person then sees. None means that the form just closed."""
        assert getattr(form, "submit", None), words_of(form)
        inputs = {each.name: each.initial for each in form.blocks if isinstance(each, Choice)}
        inputs |= {each.name: (each.initial,) for each in form.blocks if isinstance(each, TextInput)}
        inputs |= {name: (value,) if isinstance(value, str) else value for name, value in typed.items()}
        return await self._talk(
            self.router.handler_for(form.action), RecordingConversation(user, form.value, inputs)
        )

    async def _talk(self, handler, conversation):
        await handler(conversation)
        return next(iter([*conversation.replies[-1:], *conversation.forms[-1:]]), None)

    async def wait(self, seconds=300, every=30):
        """Lets time pass, and then the chat catch up. It ends early when the bot has nothing left to do."""
        for _ in range(seconds // every):
            await self.runtime.jobs.settle()
            async with self.runtime.database.transaction() as transaction:
                if not await transaction.scalar(
                    sa.select(sa.func.count()).where(jobs.c.kind != DELIVERY_JOB)
                ):
                    break
            self.clock.advance(seconds=every)
            for each in self.runtime.fleet.deployments:
                each.reader.work()
        await settle(self.runtime)

    async def apply(self, line, seconds=300, **typed):
        assert await self.submit(await self.ask(line), **typed) is None
        await self.wait(seconds)

    @property
    def message(self):
        """The newest message outside threads."""
        return self.chat.top_level[-1].message

    @property
    def said(self):
        return words_of(self.message)

    @property
    def thread(self):
        return [words_of(each.message) for each in self.chat.thread_of(self.chat.top_level[-1])]

    async def caused(self, dag_id, run_id, at=None, task_id=None):
        """Whether the bot takes this failure for the work of one of its fixes."""
        failed = Fix(remedy="", dag_id=dag_id, run_id=run_id, task_id=task_id)
        async with self.runtime.database.transaction() as transaction:
            return await own_failures.explains(transaction, "default", failed, at or self.clock())

    async def paused_dags(self):
        async with self.runtime.database.transaction() as transaction:
            return await pauses.paused_dags(transaction)

    async def audit(self, **filters):
        async with self.runtime.database.transaction() as transaction:
            return (await audit.entries(transaction, **filters))[::-1]


@asynccontextmanager
async def open_app(folder, toml="", version="3.3.2", database_url=None, deployments=("default",)):
    config, clock = folder / "dagmedic.toml", HandClock()
    tables = (
        f'\n[deployments.{name}]\nurl = "http://airflow.test"\ntoken = "made-up"' for name in deployments
    )
    config.write_text(toml + "".join(tables))
    settings = load_settings(config, {"DAGMEDIC_OPERATORS": OPERATORS, "DAGMEDIC_CHANNEL": "CALERTS"})
    chat, worlds = RecordingChat(groups={OPERATORS: {ANA, BEN}}), [World(clock, version) for _ in deployments]
    rule_config = RuleConfig(
        causes=_library(),
        limits=settings.deployments[deployments[0]].limits,
        settings=settings.diagnosis,
    )
    fleet = Fleet(
        tuple(
            Deployment(
                name, settings.deployments[name], world, world.links, rule_config, len(deployments) > 1
            )
            for name, world in zip(deployments, worlds, strict=True)
        )
    )
    async with open_runtime(
        database_url or f"sqlite:///{folder}/dagmedic.db", settings, fleet, clock, chat
    ) as runtime:
        yield App(runtime, worlds[0], chat)


@cache
def _library():
    return Library.load(None)
