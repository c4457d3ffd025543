"""Lines in the shapes that real schedulers and workers log, and a store in memory."""

from contextlib import asynccontextmanager
from datetime import timedelta

from bot.component_logs.search import Found, Line
from bot.component_logs.source import ComponentLogsSource
from bot.core.masking import Masker
from bot.evidence.sources import OptionalSource

SECOND = timedelta(seconds=1)
CELERY_ID, TI_ID = "4874ccd6-dbf3-48dc-ba7f-213667156c2a", "01a2cf75-ad03-7748-8c68-f93c4a4c1615"
OTHER_ID = "0a8187d5-5e09-49c1-a5bc-74fc7dd36bed"


def child_lost(signal="9 (SIGKILL)"):
    return f"Task handler raised error: WorkerLostError('Worker exited prematurely: signal {signal} Job: 0.')"


def report(task, ti_id=TI_ID, state="running"):
    return (
        f"TaskInstance Finished: dag_id={task.dag_id}, task_id={task.task_id}, run_id={task.run_id}, "
        f"map_index={task.map_index}, ti_id={ti_id}, run_duration=None, state={state}, "
        f"executor_state=failed, try_number={task.try_number}, max_tries=0, pool=default_pool"
    )


def taken(task, celery_id=CELERY_ID):
    return (
        f"[{celery_id}] Executing workload in Celery: ti=TaskInstanceDTO(id=UUID('{TI_ID}'), "
        f"task_id='{task.task_id}', dag_id='{task.dag_id}', run_id='{task.run_id}', "
        f"try_number={task.try_number}, dag_version_id=UUID('{OTHER_ID}'), "
        f"map_index={task.map_index}, hostname='')"
    )


def parse_killed(file):
    return (
        f"Processor for DagFileInfo(rel_path=PosixPath('{file}'), bundle_name='dags-folder') with PID 7 "
        "has been running for 50.31 seconds, exceeding the timeout of 50.00 seconds. Killing it!"
    )


class Store:
    name = "the logs"

    def __init__(self):
        self.lines, self.searches, self.error, self.is_whole = [], [], None, True

    def add(self, when, origin, text):
        self.lines.append(Line(when, origin, text))

    async def search(self, search):
        self.searches.append(search)
        if self.error:
            raise self.error
        return Found(
            tuple(each for each in self.lines if search.since <= each.when <= search.until), self.is_whole
        )

    async def close(self):
        pass


@asynccontextmanager
async def logs_beside(airflow, store=None):
    """Sets a store up as the components' logs of an Airflow in memory."""
    store = store or Store()
    source = OptionalSource(ComponentLogsSource(store, airflow.now), Masker().mask, timeout_seconds=60)
    airflow.other_sources = {**airflow.other_sources, "component_logs": source}
    try:
        yield store
    finally:
        await source.close()
