"""Every query gives the same model on each Airflow, and narrow logins get what they are entitled to."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.airflow import queries
from bot.airflow.auth.permissions import READS
from bot.airflow.changes import Clear, WriteRefusedError
from bot.airflow.queries import LoginError
from bot.airflow.writer import Writer
from bot.demo.airflow import LOGINS
from bot.doctor.airflow import check_connection
from bot.evidence.query import Unreadable
from tests.support.fab import documented_role
from tests.support.scripted import connected

pytestmark = [pytest.mark.live, pytest.mark.smoke]

DAG, RUN = "reader_source", "by_hand__2025-02-01T10:00:00+01:00"
SECRET = "never-in-slack"
FIXABLE = "reader_fixable"  # the one DAG that a test changes
FAILED = (DAG, RUN, "load", 1)


@pytest.fixture(scope="module", autouse=True)
def staged(airflow):
    with airflow.dags("reader", DAG, FIXABLE, "reader_consumer", "reader_nightly"):
        airflow.unpause(DAG, FIXABLE, "reader_consumer")
        for dag_id in (DAG, FIXABLE):
            airflow.trigger(dag_id, RUN)
        for dag_id in (DAG, FIXABLE):
            airflow.wait_for_run(dag_id, RUN, "failed")
        yield


def logged_in(airflow, login):
    return connected(airflow.url, username=login, password=LOGINS[login])


@pytest.fixture(scope="module")
async def read(airflow):
    async with logged_in(airflow, "admin") as connection:
        yield connection.reader.read


async def test_the_server_and_its_health(airflow, read):
    assert (await read(queries.GetServer())).version == airflow.version
    assert {"database", "scheduler"} <= {
        part.name for part in await read(queries.GetHealth()) if part.healthy
    }


async def test_a_dag_and_its_definition(read):
    dag, details = await read(queries.GetDag(DAG)), await read(queries.GetDetails(DAG))
    assert (dag.tags, dag.owners, dag.max_active_runs) == (("finance",), ("data-team",), 3)
    assert (dag.schedule.kind, dag.is_paused, dag.is_stale) == ("none", False, False)
    assert (details.timezone, details.run_timeout) == ("Europe/Berlin", timedelta(hours=2))
    assert details.start_date == datetime(2024, 12, 31, 23, tzinfo=UTC)
    tasks = {task.task_id: task for task in await read(queries.ListTasks(DAG))}
    assert (tasks["load"].retries, tasks["load"].is_mapped, tasks["load"].downstream) == (
        1,
        True,
        ("publish",),
    )


async def test_schedules(read):
    nightly = await read(queries.GetDag("reader_nightly"))
    assert (nightly.schedule.cron, nightly.is_paused) == ("30 2 * * *", True)
    assert (await read(queries.GetDetails("reader_nightly"))).timezone == "Europe/Berlin"
    assert (await read(queries.GetDag("reader_consumer"))).schedule.kind == "assets"


async def test_a_search_takes_an_underscore_as_an_underscore(read):
    found = await read(queries.ListDags(containing="READER_N"))
    assert [dag.dag_id for dag in found.items] == ["reader_nightly"]
    assert (await read(queries.ListDags(containing="reader_s_urce"))).items == ()


async def test_runs_by_dag_and_across_the_fleet(read):
    run = await read(queries.GetRun(DAG, RUN))
    assert (run.state, run.run_type) == ("failed", "manual")
    recent = queries.ListRuns(states=("failed",), updated_since=run.start, limit=1000)
    assert run in (await read(recent)).items
    assert (await read(queries.ListRuns(dag_id=DAG, states=("success",)))).items == ()


async def test_task_instances_by_state_task_and_index(read):
    failed = await read(queries.GetTaskInstance(*FAILED))
    assert (failed.state, failed.try_number, failed.max_tries) == ("failed", 2, 1)
    in_run = await read(queries.ListTaskInstances(dag_id=DAG, run_id=RUN, states=("failed",)))
    assert [(each.task_id, each.map_index) for each in in_run.items] == [("load", 1)]
    of_task = await read(queries.ListTaskInstances(dag_id=DAG, task_id="load"))
    assert sorted(each.state for each in of_task.items) == ["failed", "success"]
    anywhere = await read(queries.ListTaskInstances(states=("failed",), ended_since=failed.start, limit=1000))
    assert FAILED in [(each.dag_id, each.run_id, each.task_id, each.map_index) for each in anywhere.items]


async def test_the_log_and_the_source_arrive_masked(read):
    log, source = await read(queries.GetLog(*FAILED, try_number=2)), await read(queries.GetSource(DAG))
    assert log.complete
    assert "cannot write to postgresql://etl:" in log.text
    assert "def extract" in source
    assert SECRET not in log.text + source


async def test_assets_and_what_has_arrived(airflow, read):
    assets = {asset.uri: asset for asset in (await read(queries.ListAssets(dag_id="reader_consumer"))).items}
    orders = assets["s3://reader/orders"]
    assert (orders.producers, orders.consumers) == (((DAG, "extract"),), ("reader_consumer",))
    assert (await read(queries.ListAssetEvents(orders.asset_id))).items[0].run_id == RUN
    arrived = await read(queries.ListArrivedAssets("reader_consumer"))
    assert arrived == (orders.uri,) if airflow.series >= (2, 9) else arrived.reason == "unsupported"


async def test_events_and_pools(airflow, read):
    logs_task_states = not (3, 0) <= airflow.series < (3, 2)
    name, task_id = ("failed", "load") if logs_task_states else ("patch_dag", None)
    events = await read(queries.ListEvents(dag_id=DAG, names=(name,)))
    assert {(event.name, event.task_id) for event in events.items} == {(name, task_id)}
    assert "default_pool" in [pool.name for pool in await read(queries.ListPools())]


@pytest.mark.parametrize(
    "query",
    [queries.GetDag("reader_absent"), queries.GetRun(DAG, "absent"), queries.GetLog(DAG, RUN, "absent")],
)
async def test_what_does_not_exist_is_missing(read, query):
    assert (await read(query)).reason == "missing"


async def test_a_wrong_password(airflow):
    async with connected(airflow.url, username="op", password="not the password") as connection:
        with pytest.raises(LoginError, match="username or password is wrong"):
            await connection.reader.read(queries.ListDags())


async def test_a_viewer_reads_and_changes_nothing(airflow):
    async with logged_in(airflow, "viewer") as connection:
        assert "cannot write" in (await connection.reader.read(queries.GetLog(*FAILED))).text
        assert set((await Writer(connection).rights(DAG, seconds=60)).values()) == {"denied"}
        with pytest.raises(WriteRefusedError, match="lacks the permission"):
            await Writer(connection).set_paused(DAG, True)
        checks = {check.label: check for check in await check_connection(connection)}
    assert False not in [check.ok for check in checks.values()]
    assert "can_edit on DAGs" in checks["No right to retry, mark"].detail
    assert airflow.dag(DAG)["is_paused"] is False


async def test_the_least_role_that_the_docs_give_can_read_and_fix(airflow):
    async with connected(airflow.url, **least_login(airflow)) as connection:
        for need in READS:
            answer = await connection.reader.read(need.probe(DAG))
            assert not isinstance(answer, Unreadable) or answer.reason in ("missing", "unsupported"), (
                need.what
            )
        writer = Writer(connection)
        assert (await writer.rights(FIXABLE, seconds=60))["clear"] == "allowed"
        await writer.add_run_note(FIXABLE, RUN, "seen")
        await writer.clear(Clear(FIXABLE, RUN))
        await writer.set_paused(FIXABLE, True)
    assert airflow.task(FIXABLE, RUN, "load")["max_tries"] == 3
    assert airflow.dag(FIXABLE)["is_paused"] is True


def least_login(airflow):
    """Airflow 3's simple auth manager has no custom roles; its least that can fix is `user`."""
    if airflow.major == 3:
        return {"username": "user", "password": LOGINS["user"]}
    rights = documented_role(2)
    actions = [{"action": {"name": action}, "resource": {"name": name}} for action, name in rights]
    login = {"username": "dagmedic", "password": "least-privilege"}
    person = {"first_name": "dag", "last_name": "medic", "email": "dagmedic@example.com"}
    airflow.api.request("POST", "/roles", {"name": "dagmedic", "actions": actions})
    airflow.api.request("POST", "/users", {**login, **person, "roles": [{"name": "dagmedic"}]})
    return login
