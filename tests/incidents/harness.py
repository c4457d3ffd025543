"""The service between an Airflow in memory and a chat that records, on a clock that the test moves."""

from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from bot.chat.router import Router
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.callbacks import FailureHint
from bot.diagnosis.evidence import RuleConfig
from bot.runbooks import Library
from bot.service import Service
from bot.settings.load import load_settings
from tests.support.inline_database import open_quickly
from tests.support.runtime import RecordingConversation, buttons_of, settle, words_of

ALERTS = "C0ALERTS"
OPERATOR = "U0OPERATOR"
ANALYST = "U0ANALYST"
LIBRARY = Library.load(None)


def traceback(error, file="/opt/airflow/dags/job.py"):
    return (
        "[2026-03-02T10:00:00.000+0000] {taskinstance.py:3313} ERROR - Task failed with exception\n"
        f'Traceback (most recent call last):\n  File "{file}", line 12, in load\n    work()\n{error}\n'
    )


def import_trace(file, error):
    return f'Traceback (most recent call last):\n  File "{file}", line 3, in <module>\n    import it\n{error}'


BUG = traceback("KeyError: 'customer_id'")
OTHER_BUG = traceback("ZeroDivisionError: division by zero")
REFUSED = traceback(
    'psycopg2.OperationalError: connection to server at "warehouse" (10.0.0.5), port 5432 failed: '
    "Connection refused"
)


class MayDoAnything:
    async def rights(self, _dag_id=None):
        return defaultdict(lambda: "granted")


@dataclass(repr=False)  # asyncio takes the repr of a fixture, and this one would hold every runbook
class Bot:
    airflow: object
    chat: object
    service: Service
    router: Router

    def alerts(self, channel=None):
        """The top-level messages as they read now."""
        return [words_of(each.message) for each in self.posts(channel)]

    def posts(self, channel=None):
        return [each for each in self.chat.top_level if channel in (None, each.place.channel)]

    def thread(self, post):
        return [words_of(each.message) for each in self.chat.thread_of(post)]

    async def passes(self, steps=4, **length):
        """Lets the time pass in a few jumps, with all the work that falls due at each."""
        for _ in range(steps):
            self.service.clock.advance(seconds=timedelta(**length).total_seconds() / steps)
            await settle(self.service)

    async def polls(self):
        await self.passes(steps=1, seconds=30)
        await self.passes(steps=1, seconds=5)

    async def callback(self, task, deployment="default"):
        ids = (task.dag_id, task.run_id, task.task_id, task.map_index, task.try_number)
        await self.service.callbacks.report(FailureHint(deployment, *ids))
        await settle(self.service)

    def succeeds(self, dag_id, task_id="load"):
        return self.airflow.add_task(self.airflow.add_run(dag_id, took=timedelta(seconds=20)), task_id)

    def rerun(self, task, state="success", log=None):
        now = self.service.clock()
        run = self.airflow.change(
            self.airflow.runs[task.dag_id, task.run_id], state=state, start=now, end=now
        )
        return self.airflow.add_task(run, task.task_id, state, try_number=task.try_number + 1, log=log)

    async def type(self, line, user=OPERATOR):
        command, rest = self.router.command_in(line)
        return words_of((await self._handle(command.handler, user, rest)).replies[-1])

    async def click(self, post, label, user=OPERATOR):
        (button,) = [each for each in buttons_of(post.message) if each.label.rstrip("…") == label]
        return await self._handle(self.router.handler_for(button.action), user, button.value)

    async def fill_in(self, post, label, user=OPERATOR, **inputs):
        form = (await self.click(post, label, user)).forms[-1]
        typed = {name: (value,) for name, value in inputs.items()}
        return await self._handle(self.router.handler_for(form.action), user, form.value, typed)

    async def _handle(self, handler, user, value, inputs=None):
        conversation = RecordingConversation(user, value, inputs or {})
        await handler(conversation)
        await settle(self.service)
        return conversation


def settings_and_fleet(folder, airflows, toml="", **environment):
    config = folder / "dagmedic.toml"
    config.write_text(toml)
    usual = {"DAGMEDIC_CHANNEL": ALERTS, "DAGMEDIC_OPERATORS": OPERATOR}
    if list(airflows) == ["default"]:
        usual["AIRFLOW_API_URL"] = "http://airflow.test"
    settings = load_settings(config, usual | environment)
    rule_config = RuleConfig(causes=LIBRARY, settings=settings.diagnosis)
    deployments = (
        Deployment(
            name,
            settings.deployments[name],
            each,
            each.links,
            rule_config,
            len(airflows) > 1,
            each.other_sources,
        )
        for name, each in airflows.items()
    )
    return settings, Fleet(tuple(deployments))


@asynccontextmanager
async def open_bot(folder, airflows, clock, chat, toml="", database_url=None, **environment):
    settings, fleet = settings_and_fleet(folder, airflows, toml, **environment)
    url = database_url or f"sqlite:///{folder}/dagmedic.db"
    database, router = await open_quickly(url), Router()
    service = Service(
        settings=settings,
        clock=clock,
        database=database,
        fleet=fleet,
        writers=dict.fromkeys(airflows, MayDoAnything()),
        library=Library.load(settings.runbooks) if settings.runbooks else LIBRARY,
        masker=Masker(settings.mask, settings.secrets()),
        router=router,
        directory=chat,
        publisher=chat,
        chat_state=chat.state,
    )
    try:
        await service.start()
        await settle(service)
        yield Bot(next(iter(airflows.values())), chat, service, router)
    finally:
        await service.jobs.drain(timedelta())
        await database.close()
