"""Puts the four questions to Airflows in memory, and gives the answers as people and scripts get them."""

from dataclasses import dataclass
from datetime import timedelta

from bot.airflow.model import DagDetails, NextRun
from bot.deployments.fleet import Deployment, Fleet
from bot.parsing.locate import locate
from bot.questions import reports
from bot.reports.check.message import check_json, check_message
from bot.reports.eta.message import eta_json, eta_message
from bot.reports.status.message import status_json, status_message
from bot.reports.when.message import when_json, when_message
from bot.settings.deployments import DeploymentSettings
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


async def when(airflow, dag_id, count=None, wide=False):
    report = await reports.ask_when(await locate(fleet_of(airflow), dag_id), count)
    return Answer(when_json(report), words_of(when_message(report, dag_id, wide=wide)))


async def check(airflow, dag_id, excerpts="masked"):
    report = (await reports.ask_check(await locate(fleet_of(airflow), dag_id))).limited_to(excerpts)
    return Answer(check_json(report), words_of(check_message(report, dag_id, "/airflow")))


async def eta(airflows, typed, aliases=None):
    settings = ReportSettings(aliases=aliases or {})
    name, sources = await reports.sources_of(fleet_of(airflows), settings, typed)
    parts = [await source.eta() for source in sources]
    return Answer(eta_json(name, parts), words_of(eta_message(name, parts)))


async def status(airflows, may_read=lambda *_: True):
    async def rights(_):
        return may_read

    batches = reports.standings(fleet_of(airflows).deployments, LIBRARY, rights)
    standings = [each async for batch in batches for each in batch]
    return Answer(status_json(standings), words_of(status_message(standings, "/airflow")))
