"""One incident for each cause."""

from datetime import timedelta

from bot.airflow.model import Dependency, Task
from bot.airflow.queries import GetLog
from tests.incidents.harness import BUG, OTHER_BUG, REFUSED, import_trace, traceback
from tests.support.runtime import buttons_of

TIMED_OUT = traceback(
    "requests.exceptions.ConnectTimeout: HTTPSConnectionPool(host='warehouse', port=443): timed out"
)
DROPPED = traceback("psycopg2.OperationalError: server closed the connection unexpectedly")


async def test_a_callback_and_a_poll_of_one_failure_make_one_alert(start, airflow, database_url):
    bot = await start(database_url=database_url)
    task = airflow.add_failure("orders", BUG)
    await bot.callback(task)
    await bot.callback(task)
    await bot.passes(minutes=2)

    (post,) = bot.posts()
    (alert,) = bot.alerts()
    assert alert.startswith("🟠 orders: load failed")
    assert "KeyError: 'customer_id'" in alert
    assert [each.action for each in buttons_of(post.message)][:2] == ["fix:retry", "acknowledge"]
    assert (post.updates, bot.thread(post), airflow.count(GetLog)) == (0, [], 1)


async def test_a_callback_that_comes_before_the_failure_is_stored_waits_for_it(start, airflow):
    bot = await start(DAGMEDIC_POLL_SECONDS="0")
    task = airflow.add_task(airflow.add_run("orders", "running"), "load", "running", log=BUG)
    await bot.callback(task)
    assert not bot.alerts()

    airflow.change(task, state="failed", end=airflow.now())
    await bot.passes(seconds=4)
    assert len(bot.alerts()) == 1


async def test_a_try_that_will_be_retried_stays_quiet(bot, airflow):
    await bot.callback(
        airflow.add_task(airflow.add_run("orders", "running"), "load", "up_for_retry", log=BUG)
    )
    await bot.passes(minutes=2)
    assert not bot.alerts()


async def test_500_failed_map_indexes_are_one_alert_and_five_logs(bot, airflow):
    run = airflow.add_run("orders", "failed")
    for index in range(500):
        airflow.add_task(run, "load", "failed", map_index=index, log=BUG)
    await bot.polls()

    (alert,) = bot.alerts()
    assert "500 map indexes failed" in alert
    assert airflow.count(GetLog) == 5
    (retry,) = [each for each in buttons_of(bot.posts()[0].message) if each.action == "fix:retry"]
    assert "map_index" not in retry.value, "the button must retry every index, not the one that was read"


async def test_map_indexes_whose_logs_have_not_arrived_count_in_the_sample(bot, airflow):
    run = airflow.add_run("orders", "failed")
    for index in range(60):
        airflow.add_task(run, "load", "failed", map_index=index, log=None if index else BUG)
    await bot.polls()

    (alert,) = bot.alerts()
    assert "60 map indexes failed" in alert
    assert airflow.count(GetLog) <= 10


async def test_repeats_whose_logs_have_not_arrived_count_against_a_storms_logs(bot, airflow):
    dag_ids = [f"mart_{number}" for number in range(60)]
    for some in (dag_ids[:30], dag_ids[30:]):
        for dag_id in some:
            airflow.add_failure(dag_id, REFUSED)
        await bot.polls()
        await bot.passes(steps=1, minutes=6)
    before = airflow.count(GetLog)
    for dag_id in dag_ids:
        airflow.add_failure(dag_id, None)
    await bot.passes(steps=1, seconds=30)

    (alert,) = bot.alerts()
    assert "120 " in alert
    assert airflow.count(GetLog) - before <= 45


async def test_a_dag_that_fails_every_five_minutes_is_one_alert(bot, airflow):
    for _ in range(12):
        latest = airflow.add_failure("orders", BUG)
        await bot.passes(steps=1, minutes=5)

    (post,) = bot.posts()
    assert "12 runs have failed" in bot.alerts()[0]
    assert latest.run_id in buttons_of(post.message)[0].value
    (details,) = bot.thread(post)
    assert details.count("scheduled__") == 12


async def test_a_new_kind_of_error_in_a_red_task_is_news(bot, airflow):
    for log in (BUG, BUG, REFUSED):
        airflow.add_failure("orders", log)
        await bot.passes(steps=1, minutes=5)
    first, second = bot.alerts()
    assert "KeyError" in first
    assert "warehouse" in second


async def test_the_same_bug_in_two_dags_is_two_incidents(bot, airflow):
    airflow.add_failure("orders", BUG)
    airflow.add_failure("refunds", BUG)
    await bot.polls()
    assert len(bot.alerts()) == 2


async def test_a_deploy_that_breaks_30_files_is_one_alert_that_counts_the_fixes(bot, airflow):
    files = [f"dag_{number:02}.py" for number in range(30)]
    for file in files:
        airflow.break_file(file, import_trace(file, "ModuleNotFoundError: No module named 'shared_sql'"))
    airflow.break_file("typo.py", import_trace("typo.py", "SyntaxError: invalid syntax"))
    await bot.polls()
    deploy, typo = bot.alerts()
    assert deploy.startswith("🔴 30 files: the DAG file fails to import")
    assert "typo.py" in typo

    for file in files[:12]:
        airflow.mend_file(file)
    await bot.polls()
    assert "12 of 30 fixed" in bot.alerts()[0]

    for file in files[12:]:
        airflow.mend_file(file)
    await bot.polls()
    assert bot.alerts()[0].startswith("🟢 30 files: 30 of 30 fixed")
    assert len(bot.alerts()) == 2


async def test_a_warehouse_down_for_40_minutes_under_200_dags_is_one_incident(bot, airflow, clock):
    shapes = (REFUSED, REFUSED, TIMED_OUT, DROPPED)
    airflow.add_dag("ledger", every=timedelta(hours=1), tasks=[Task(task_id="load", depends_on_past=True)])
    airflow.add_failure("ledger", REFUSED)
    for wave in range(8):
        for number in range(25 * wave, 25 * (wave + 1)):
            airflow.add_failure(f"mart_{number:03}", shapes[number % 4])
        if wave == 1:
            held = airflow.add_task(airflow.add_run("ledger", "running"), "load", "none")
            reason = Dependency(name="Previous Dagrun State", reason="depends_on_past is true")
            airflow.dependencies["ledger", held.run_id, "load", held.map_index] = [reason]
        if wave == 4:
            airflow.add_failure("pricing", OTHER_BUG, task_id="price")
        await bot.passes(steps=2, minutes=5)

    storm, bug = bot.alerts()
    assert storm.startswith("🔴 201 DAGs: another system could not be reached (warehouse)")
    assert "Work in 1 DAG is held up behind it" in storm
    assert "[Retry runs…]" in storm
    assert "pricing" in bug
    assert "ZeroDivisionError" in bug
    assert "mart_199" in bot.thread(bot.posts()[0])[0]


async def test_in_a_storm_a_sample_is_read_and_the_rest_presumed(bot, airflow):
    for number in range(300):
        airflow.add_failure(f"mart_{number:03}", REFUSED)
    airflow.add_failure("zz_pricing", OTHER_BUG, task_id="price")
    await bot.polls()

    bug, storm = bot.alerts()
    assert "300 DAGs" in storm
    assert "271 failures are presumed" in storm
    assert "ZeroDivisionError" in bug
    assert airflow.count(GetLog) <= 50
    assert "presumed" in bot.thread(bot.posts()[1])[0]


async def test_a_burst_with_nothing_named_in_common_says_so(bot, airflow):
    for number in range(40):
        airflow.add_failure(f"mart_{number:02}", BUG)
    await bot.polls()
    assert len(bot.alerts()) == 3
    assert "38 DAGs" in bot.alerts()[2]
    assert "nothing shows that they share a cause" in bot.alerts()[2]


async def test_a_plain_alert_goes_out_when_the_diagnosis_fails(bot, airflow, crashes):
    crashes.append("the diagnosis failed")
    airflow.canned[GetLog] = 42
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "orders: load failed" in alert
    assert "my diagnosis failed" in alert
    assert "[Retry" in alert


async def test_a_sensor_that_gives_up_joins_the_failure_that_it_waited_for(bot, airflow):
    source = airflow.add_failure("source", BUG)
    await bot.polls()
    poke = f"Poking for tasks ['load'] in dag source on {source.logical_date.isoformat()} ... "
    log = f"[2026-03-02T10:00:00.000+0000] {{external_task.py:1}} INFO - {poke}\n"
    log += traceback("airflow.exceptions.AirflowSensorTimeout: Sensor has timed out")
    run = airflow.add_run("report", "failed", logical_date=source.logical_date)
    airflow.add_task(run, "wait", "failed", log=log, operator="ExternalTaskSensor", external_dag_id="source")
    await bot.polls()
    (post,) = bot.posts()
    assert "2 DAGs: the task's code raised an error" in bot.alerts()[0]
    assert "report: 1 run, sensor-timeout" in bot.thread(post)[0]
