import pytest

from bot.access.readers import Local
from bot.airflow.queries import ListBrokenFiles
from bot.reports.check.stampede import MOST_DAGS
from bot.reports.status.report import MOST_REQUESTS
from bot.reports.status.report import status as survey_of
from tests.diagnosis.scenery import BUG, DAY, HOUR, MINUTE, NOW, Scenery, log, raised
from tests.reports.asking import add_hourly, due, questions_for, status
from tests.support.runtime import words_of

BROKEN = 'Traceback (most recent call last):\n  File "ads.py", line 3\nSyntaxError: invalid syntax'


def findings_of(answer):
    findings = answer.json["deployments"][0]["findings"]
    return [(each["subject"]["dag_id"] or each["subject"]["name"], each["cause"]) for each in findings]


async def test_what_recovered_is_paused_or_is_at_work_needs_no_attention(airflow):
    add_hourly(airflow, "recovered", "failed", "success")
    add_hourly(airflow, "off", "success", is_paused=True, next_run=due(NOW - 5 * HOUR))
    add_hourly(airflow, "busy", "success")
    airflow.add_task(airflow.add_run("busy", "running"), "load", "running", log=log("working"))
    assert (await status(airflow)).words == (
        "🟢 Airflow: nothing needs attention\n"
        "2 active DAGs · 1 paused · 1 run under way · failures of the last 7 days"
    )


async def test_the_worst_comes_first_with_its_cause(airflow, snapshot):
    add_hourly(airflow, "late", "success", next_run=due(NOW - HOUR))
    add_hourly(airflow, "hides")
    airflow.add_task(airflow.add_run("hides"), "load", "failed", log=BUG)
    add_hourly(airflow, "sales", "success", "failed")
    airflow.break_file("ads.py", BROKEN)
    airflow.add_pool("warehouse", 2, 2, waiting_slots=3)
    answer = await status(airflow)
    assert findings_of(answer)[:2] == [("ads.py", "import-error"), ("sales", "code-error")]
    assert {name for name, _ in findings_of(answer)[2:]} == {"late", "hides", "warehouse"}
    assert answer.words == snapshot


async def test_a_dead_scheduler_speaks_for_the_dags_that_it_holds_up(airflow):
    add_hourly(airflow, "late", "success", next_run=due(NOW - HOUR))
    airflow.unhealthy.add("scheduler")
    assert findings_of(await status(airflow)) == [("scheduler", "component-down")]


async def test_a_failure_of_a_paused_dag_is_still_listed(airflow):
    add_hourly(airflow, "sales", "failed", is_paused=True)
    assert [name for name, _ in findings_of(await status(airflow))] == ["sales"]


async def test_a_storm_fits_one_screen_and_one_budget(airflow):
    for number in range(200):
        add_hourly(airflow, f"dag_{number}", "failed", next_run=due(NOW + HOUR + number * MINUTE))
    answer = await status(airflow)
    assert len(findings_of(answer)) == 200
    explained = sum(cause == "code-error" for _, cause in findings_of(answer))
    assert f"and {explained - 1} more DAGs: load failed: " in answer.words
    assert explained > 100
    assert f"and {200 - explained - 1} more DAGs: load failed\n" in answer.words
    assert airflow.count() <= MOST_REQUESTS


def lack_connections(airflow, connections):
    for number, connection in enumerate(connections):
        add_hourly(airflow, f"dag_{number}", next_run=due(NOW + HOUR + number * MINUTE))
        error = f"airflow.exceptions.AirflowNotFoundException: The conn_id `{connection}` isn't defined"
        airflow.add_task(airflow.add_run(f"dag_{number}", "failed"), "load", "failed", log=raised(error))


async def test_a_line_names_what_is_missing_and_is_shared_only_by_those_who_miss_it(airflow):
    lack_connections(airflow, ["crm", "warehouse", "crm"])
    answer = await status(airflow)
    assert "dag_2 and dag_0: load failed: connection crm is not defined" in answer.words
    assert "dag_1: load failed: connection warehouse is not defined" in answer.words
    assert "connection warehouse" in str(answer.json)


async def test_more_names_than_fit_share_a_line_that_gives_none_of_them(airflow):
    lack_connections(airflow, [f"crm_{number}" for number in range(20)])
    words = (await status(airflow)).words
    assert "and 19 more DAGs: load failed: a connection that the task asks for is not defined" in words
    assert "crm" not in words


async def test_a_long_reason_from_a_log_is_left_to_why_and_to_the_json(airflow):
    add_hourly(airflow, "sales")
    error = f"psycopg2.errors.InternalError_: {'the replica slot went astray ' * 5}"
    airflow.add_task(airflow.add_run("sales", "failed"), "load", "failed", log=raised(error))
    answer = await status(airflow)
    assert "astray" in str(answer.json)
    assert "astray" not in answer.words


async def test_a_value_from_a_log_gives_away_no_restricted_dag(airflow):
    add_hourly(airflow, "payroll", "success")
    lack_connections(airflow, ["payroll"])
    answer = await status(airflow, may_read=lambda dag_id, _: dag_id != "payroll")
    assert "is not defined" in answer.words
    assert "payroll" not in f"{answer.words} {answer.json}"


@pytest.mark.parametrize("excerpts", ["exception-type", "none"])
async def test_a_name_from_a_log_obeys_excerpts(airflow, excerpts):
    lack_connections(airflow, ["crm"])
    answer = await questions_for(airflow, excerpts=excerpts).status(Local.USER)
    assert "is not defined" in answer.to_json()
    assert "crm" not in answer.to_json() + words_of(answer.message("/airflow"))


async def test_many_broken_files_leave_room_for_other_trouble(airflow):
    for number in range(20):
        airflow.break_file(f"ads_{number}.py", BROKEN)
    add_hourly(airflow, "sales", "failed")
    words = (await status(airflow)).words
    assert "sales" in words
    assert "17 more broken files" in words


async def test_a_crowded_minute_is_a_hint():
    airflow = Scenery(parallelism=4)
    for number in range(4):
        add_hourly(airflow, f"dag_{number}")
    assert "same minute" not in (await status(airflow)).words
    add_hourly(airflow, "one_more")
    assert "5 DAGs are next due in the same minute" in (await status(airflow)).words


async def test_it_gives_no_all_clear_for_what_it_could_not_read(airflow):
    airflow.forbidden.add(ListBrokenFiles)
    assert "no trouble in what I could check" in (await status(airflow)).words


async def test_a_dag_that_the_reader_may_not_read_is_never_named(airflow):
    add_hourly(airflow, "payroll", "success", "failed")
    airflow.add_sensor("sales", "payroll")
    answer = await status(airflow, may_read=lambda dag_id, _: dag_id != "payroll")
    assert [name for name, _ in findings_of(answer)] == ["sales"]
    assert "payroll" not in answer.words


async def test_a_deployment_that_is_down_comes_first_and_hides_no_other(airflow):
    add_hourly(airflow, "sales", "failed")
    down = Scenery()
    down.down = True
    words = (await status({"prod": airflow, "test": down})).words
    assert words.startswith("🔴 test: no status\nCannot reach Airflow")
    assert "prod: 1 thing needs attention" in words


async def test_a_broken_file_is_shown_only_to_a_reader_of_all_its_dags(airflow):
    for dag_id in ("payroll", "sales"):
        add_hourly(airflow, dag_id, file="finance.py")
    airflow.break_file("finance.py", BROKEN)
    (trouble,) = (await survey_of(airflow, airflow.rule_config, lambda *_: True)).troubles
    assert trouble.named_dags == ("payroll", "sales")
    assert findings_of(await status(airflow, may_read=lambda dag_id, _: dag_id != "payroll")) == []


async def test_a_failure_hidden_in_a_green_run_is_found_days_later(airflow):
    for dag_id in ("weekly", "mended"):
        add_hourly(airflow, dag_id)
        airflow.add_task(airflow.add_run(dag_id, start=NOW - 5 * DAY), "load", "failed", log=BUG)
    airflow.add_task(airflow.add_run("mended", start=NOW - 3 * DAY), "load")
    assert findings_of(await status(airflow)) == [("weekly", "masked-failure")]


def severities_of(answer):
    findings = answer.json["deployments"][0]["findings"]
    return [(each["subject"]["dag_id"], each["cause"], each["severity"]) for each in findings]


async def test_a_failure_is_critical_only_where_its_alert_is(airflow):
    add_hourly(airflow, "sales", "failed")
    add_hourly(airflow, "payroll", "failed", tags=("tier-1",))
    add_hourly(airflow, "ledger", "success", tags=("tier-1",), is_paused=True, next_run=due(NOW - HOUR))
    assert severities_of(await status(airflow, critical_tags=["tier-1"])) == [
        ("payroll", "code-error", "critical"),
        ("ledger", "paused", "critical"),
        ("sales", "code-error", "warning"),
    ]


@pytest.mark.parametrize("when", [{"within": "20m"}, {"by": f"{NOW - 10 * MINUTE:%H:%M}"}])
async def test_a_missed_deadline_is_listed_and_one_that_was_met_costs_nothing(airflow, when):
    for dag_id in ("slow", "hidden", "punctual"):
        add_hourly(airflow, dag_id, "success")
    for dag_id in ("slow", "hidden"):
        airflow.add_task(airflow.add_run(dag_id, "running", took=25 * MINUTE), "load", "running")
    answer = await status(airflow, lambda dag_id, _: dag_id != "hidden", deadlines=[{"dags": ["*"], **when}])
    assert severities_of(answer) == [("slow", "deadline-missed", "critical")]
    assert all(getattr(query, "dag_id", None) != "punctual" for query in airflow.asked)


async def test_every_troubled_dag_of_a_small_deployment_is_examined(airflow):
    for number in range(20):
        add_hourly(airflow, f"dag_{number}", "success")
        airflow.add_task(airflow.add_run(f"dag_{number}"), "load", "failed", log=BUG)
    answer = await status(airflow)
    assert [cause for _, cause in findings_of(answer)] == ["masked-failure"] * 20
    assert not answer.json["deployments"][0]["not_checked"]


@pytest.mark.parametrize("version", ["3.3.2", "2.11.2"])
async def test_failed_dags_beyond_the_list_of_dags_are_counted(version):
    airflow = Scenery(version)
    for number in range(MOST_DAGS):
        airflow.add_dag(f"dag_{number}")
    for number in range(20):
        add_hourly(airflow, f"last_{number}", "failed")
    assert [cause for _, cause in findings_of(await status(airflow))] == ["code-error"] * 20


async def test_a_frequent_dag_does_not_hide_that_others_have_recovered(airflow):
    for dag_id in ("frequent", "mended", "broken"):
        add_hourly(airflow, dag_id)
        airflow.now.now = NOW - 3 * DAY
        airflow.add_failure(dag_id, BUG)
    airflow.add_run("mended", start=NOW - 3 * DAY)
    for minutes in range(1, 150):
        airflow.add_run("frequent", start=NOW - 3 * DAY + minutes * MINUTE)
    airflow.now.now = NOW
    assert findings_of(await status(airflow)) == [("broken", "code-error")]
    assert all(getattr(query, "dag_id", None) != "mended" for query in airflow.asked)
