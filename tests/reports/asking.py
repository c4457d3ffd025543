"""Puts the four questions to Airflows in memory, and gives the answers as people and scripts get them."""

from dataclasses import dataclass
from datetime import timedelta

from bot.access.readers import Local, ReadAccess
from bot.airflow.model import DagDetails, NextRun
from bot.deployments.fleet import Deployment, Fleet
from bot.questions.service import Questions
from bot.questions.status import read_statuses
from bot.reports.check.message import check_json
from bot.reports.eta.message import eta_json
from bot.reports.status.message import status_json, status_message
from bot.reports.when.message import when_json
from bot.settings.alerts import AlertSettings
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import Settings
from bot.settings.reports import ReportSettings
from tests.diagnosis.scenery import DAY, HOUR, LIBRARY, NOW
from tests.support.runtime import words_of


@dataclass
class Answer:
    json: dict
    words: str


def fleet_of(airflows):
    """One Airflow, or several by name."""
    named = airflows if isinstance(airflows, dict) else {"default": airflows}
    settings = DeploymentSettings(url="http://airflow.test", token="unused")
    return Fleet(
        tuple(
            Deployment(name, settings, each, each.links, each.rule_config, one_of_several=len(named) > 1)
            for name, each in named.items()
        )
    )


def due(at, covering=timedelta()):
    return NextRun(logical_date=at - covering, interval_start=at - covering, interval_end=at, run_after=at)


def add_hourly(airflow, dag_id, *states, took=timedelta(minutes=10), **fields):
    """A DAG that is next due in an hour, with these past runs."""
    usual = {"next_run": due(NOW + HOUR), "details": DagDetails(start_date=NOW - 90 * DAY), "tasks": ["load"]}
    dag = airflow.add_dag(dag_id, cron="0 * * * *", **usual | fields)
    airflow.add_history(dag_id, *states, took=took)
    return dag


def questions_for(airflows, **settings):
    chosen = Settings(**settings)
    return Questions(chosen, fleet_of(airflows), LIBRARY, ReadAccess(chosen))


async def when(airflow, dag_id, count=None, wide=False):
    answer = await questions_for(airflow).when(Local.USER, dag_id, count)
    return Answer(when_json(answer.report), words_of(answer.message(wide=wide)))


async def check(airflow, dag_id, excerpts="masked"):
    answer = await questions_for(airflow, excerpts=excerpts).check(Local.USER, dag_id)
    return Answer(check_json(answer.report), words_of(answer.message("/airflow")))


async def eta(airflows, typed, aliases=None):
    answer = await questions_for(airflows, reports=ReportSettings(aliases=aliases or {})).eta(
        Local.USER, typed
    )
    parts = [(source.name, report) for source, report in answer.parts]
    return Answer(eta_json(answer.name, parts), words_of(answer.message()))


async def status(airflows, may_read=lambda *_: True, **alerts):
    batches = read_statuses(
        [(each, may_read) for each in fleet_of(airflows).deployments], LIBRARY, AlertSettings(**alerts)
    )
    found = [each async for batch in batches for each in batch]
    return Answer(status_json(found), words_of(status_message(found, "/airflow")))
