"""Airflow 3 with the FAB login and task logs in S3, used with exactly the role that the docs give."""

import dataclasses
import os
import shutil
from datetime import UTC, datetime
from functools import partial

import pytest
import urllib3

from bot.airflow import queries
from bot.airflow.changes import BackfillPlan, Clear, Trigger
from bot.airflow.queries import LoginError
from bot.airflow.writer import Writer
from bot.demo.airflow import AIRFLOW_3
from bot.demo.airflow.stage import wait_for
from bot.diagnosis.evidence import RuleConfig
from bot.diagnosis.examine import examine
from bot.diagnosis.why import why
from bot.doctor.airflow import check_connection
from bot.evidence.query import Page, Unreadable
from bot.evidence.sources import Sources
from tests.diagnosis.scenery import LIBRARY
from tests.support.fab import BUCKET, documented_role, running_fab_airflow, running_minio
from tests.support.scripted import connected
from tests.support.servers import DAGS, versions

pytestmark = [pytest.mark.live, pytest.mark.skipif(AIRFLOW_3 not in versions(), reason="Airflow 3 only")]

DAG, FIXABLE, NIGHTLY, RUN = "reader_source", "reader_fixable", "reader_nightly", "by_hand"
LONG_AGO = datetime(2025, 2, 1, tzinfo=UTC)
ARGUMENTS = {
    "dag_id": DAG,
    "run_id": RUN,
    "task_id": "load",
    "map_index": 1,
    "since": LONG_AGO,
    "asset_id": 1,
}


@pytest.fixture(scope="module")
def s3():
    with running_minio() as client:
        yield client


@pytest.fixture(scope="module")
def fab(s3):
    with running_fab_airflow(s3, dags=(DAGS / "reader").glob("*.py")) as airflow:
        yield staged(airflow)


def staged(airflow):
    airflow.wait_for_dags(DAG, FIXABLE, NIGHTLY)
    airflow.unpause(DAG, FIXABLE)
    for dag_id in (DAG, FIXABLE):
        airflow.trigger(dag_id, RUN)
    for dag_id in (DAG, FIXABLE):
        airflow.wait_for_run(dag_id, RUN, "failed")
    return airflow


def login_with(airflow, rights):
    name = f"bot-{os.urandom(4).hex()}"
    login = {"username": name, "password": "least-privilege"}
    actions = [{"action": {"name": action}, "resource": {"name": resource}} for action, resource in rights]
    person = {"first_name": "dag", "last_name": "medic", "email": f"{name}@example.com"}
    for kind, body in (
        ("roles", {"name": name, "actions": actions}),
        ("users", {**login, **person, "roles": [{"name": name}]}),
    ):
        headers = {"Authorization": f"Bearer {airflow.api.token()}"}
        url = f"{airflow.url}/auth/fab/v1/{kind}"
        reply = urllib3.request("POST", url, json=body, headers=headers, timeout=120)
        assert reply.status in (200, 201), reply.data
    return {**login, "timeout": "60s"}


def one_of(kind):
    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**{name: value for name, value in ARGUMENTS.items() if name in names})


async def test_the_reading_role_answers_every_query_and_hides_nothing(fab):
    async with (
        connected(fab.url, **login_with(fab, documented_role(3, reads_only=True))) as least,
        connected(fab.url, token=fab.api.token(), timeout="60s") as admin,
    ):
        for query in map(one_of, queries.AIRFLOW_QUERIES):
            full, seen = await admin.reader.read(query), await least.reader.read(query)
            assert not isinstance(seen, Unreadable), (query, seen)
            if isinstance(full, Page):
                assert seen.total >= full.total, query
        assert not [check for check in await check_connection(least) if "read" in check.label]


async def test_a_failure_is_explained_from_its_log_in_s3(fab, s3):
    folder = f"dag_id={DAG}/run_id={RUN}/task_id=load/map_index=1"
    wait_for(
        "the upload", lambda: s3.list_objects_v2(Bucket=BUCKET, Prefix=f"airflow/{folder}")["KeyCount"] == 2
    )
    shutil.rmtree(fab.dags_folder.parent / "logs" / folder)  # as when its worker has gone
    async with connected(fab.url, **login_with(fab, documented_role(3, reads_only=True))) as connection:
        sources = Sources({queries.AIRFLOW: connection.reader}, connection.reader.now)
        diagnosis, _ = await examine(partial(why, dag_id=DAG), sources, RuleConfig(causes=LIBRARY))
    finding = diagnosis.findings[0]
    assert (finding.exception_type, finding.log_pending, diagnosis.not_checked) == ("ValueError", False, ())
    assert "cannot write to" in finding.excerpt
    assert "never-in-slack" not in finding.excerpt


@pytest.mark.parametrize("resource", ["Asset Aliases", "HITL Detail", "Providers", "Audit Logs"])
async def test_doctor_names_the_one_resource_that_a_role_lacks(fab, resource):
    rights = documented_role(3, reads_only=True) - {("can_read", resource)}
    async with connected(fab.url, **login_with(fab, rights)) as connection:
        (fault,) = [check for check in await check_connection(connection) if "read" in check.label]
    assert resource in fault.detail


async def test_the_whole_role_applies_every_fix(fab):
    plan = BackfillPlan(NIGHTLY, LONG_AGO, LONG_AGO.replace(day=2), 1)
    async with connected(fab.url, **login_with(fab, documented_role(3))) as connection:
        writer = Writer(connection)
        assert "denied" not in (await writer.rights(seconds=120)).values()
        await writer.set_paused(FIXABLE, True)
        await writer.add_run_note(FIXABLE, RUN, "seen")
        await writer.clear(Clear(FIXABLE, RUN))
        await writer.mark_task(FIXABLE, RUN, "load", -1, "success")
        await writer.mark_run(FIXABLE, RUN, "failed")
        await writer.trigger(Trigger(FIXABLE, "again"))
        await writer.reparse(fab.dag(FIXABLE)["file_token"])
        await writer.create_pool("warehouse", 1)
        await writer.resize_pool("warehouse", 2)
        await writer.create_backfill(plan)
        assert len(await writer.list_backfills(NIGHTLY)) == 1
    assert fab.api.get("/pools/warehouse")["slots"] == 2
    assert fab.task(FIXABLE, RUN, "load")["state"] == "success"


async def test_a_refused_password_may_be_one_for_single_sign_on(fab):
    async with connected(
        fab.url, username="known-to-okta-only", password="right", timeout="60s"
    ) as connection:
        with pytest.raises(LoginError, match="single sign-on"):
            await connection.reader.read(queries.ListDags())
