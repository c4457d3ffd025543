"""The client pages, backs off, limits itself, and never repeats a write."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from aiohttp import web

from bot.airflow.changes import OutcomeUnknownError
from bot.airflow.client.messages import Request
from bot.airflow.queries import AirflowUnreachableError, GetDag, GetLog, ListDags, ListDependencies
from bot.demo.airflow import free_port
from tests.support.scripted import Scripted, connected, dag_row, html_page, in_turn, refusal

LOG_PATH = "/dags/sales/dagRuns/{}/taskInstances/load/logs/1"


def log_of(run_id, **more):
    return GetLog("sales", run_id, "load", **more)


def text(body):
    return lambda _: web.Response(text=body)


def cut_off(request):
    request.transport.abort()
    return {}


class Crowd:
    """Answers slowly, and remembers how many requests were in at once."""

    def __init__(self, answer):
        self._answer, self._inside, self.most = answer, 0, 0

    async def __call__(self, _request):
        self._inside += 1
        self.most = max(self.most, self._inside)
        await asyncio.sleep(0.15)
        self._inside -= 1
        return self._answer


@pytest.fixture
async def server():
    async with Scripted() as scripted:
        yield scripted


@pytest.mark.parametrize("page_limit", [7, 100])
async def test_a_list_is_read_whole_whatever_the_servers_page_limit(server, page_limit):
    rows = [dag_row(f"dag_{number:03}") for number in range(250)]

    def page(request):
        start = int(request.query.get("offset", 0))
        return {"dags": rows[start:][: min(page_limit, int(request.query["limit"]))], "total_entries": 250}

    server.on("/dags", page)
    async with connected(server.url) as connection:
        whole = await connection.reader.read(ListDags(limit=1000))
        part = await connection.reader.read(ListDags(limit=120))
    assert [dag.dag_id for dag in whole.items] == [row["dag_id"] for row in rows]
    assert (len(part.items), part.total, part.truncated, whole.truncated) == (120, 250, True, False)


async def test_reads_keep_to_the_concurrency_setting(server):
    server.on("/dags/sales", crowd := Crowd(dag_row("sales")))
    async with connected(server.url, concurrency=3) as connection:
        dags = await asyncio.gather(*(connection.reader.read(GetDag("sales")) for _ in range(12)))
    assert {dag.dag_id for dag in dags} == {"sales"}
    assert 1 < crowd.most <= 3


@pytest.mark.parametrize("fault", [refusal(429), html_page(502), refusal(500), cut_off])
async def test_a_read_outlasts_a_passing_fault(server, fault):
    server.on("/dags/sales", in_turn(fault, dag_row("sales")))
    async with connected(server.url) as connection:
        assert (await connection.reader.read(GetDag("sales"))).dag_id == "sales"


async def test_a_long_retry_after_keeps_the_bot_away(server):
    async with connected(server.url, token="t0ken") as connection:
        await connection.api.release()
        server.guard = lambda _: refusal(429, **{"Retry-After": "60"})
        for _ in range(3):
            with pytest.raises(AirflowUnreachableError, match="limiting requests"):
                await connection.reader.read(GetDag("sales"))
    assert len(server.asked("/dags/sales")) == 1


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (html_page(502), "down or restarting: it answers HTTP 502 with an HTML error page"),
        (html_page(200), "an HTML page .* Check that AIRFLOW_API_URL is Airflow's base address"),
        (lambda _: asyncio.sleep(30), "it timed out"),
    ],
)
async def test_a_server_that_is_no_api_is_described(server, answer, words):
    server.guard = lambda _: answer
    async with connected(server.url, timeout="2s") as connection:
        with pytest.raises(AirflowUnreachableError, match=words):
            await connection.reader.read(ListDags())


async def test_a_closed_port_and_a_wrong_scheme_are_told_apart(server):
    faults = {
        f"http://127.0.0.1:{free_port()}": "refused",
        server.url.replace("http", "https"): "does not speak TLS",
    }
    for url, words in faults.items():
        async with connected(url) as connection:
            with pytest.raises(AirflowUnreachableError, match=words):
                await connection.reader.read(ListDags())


@pytest.mark.parametrize(
    ("answer", "reason"),
    [(refusal(500), "failed"), (refusal(403), "forbidden"), (refusal(404), "missing"), ({"a": 1}, "failed")],
)
async def test_one_bad_endpoint_is_not_an_outage(server, answer, reason):
    server.on("/dags/sales", answer)
    async with connected(server.url) as connection:
        assert (await connection.reader.read(GetDag("sales"))).reason == reason


async def test_an_endpoint_that_a_release_lacks_is_not_asked_for():
    async with Scripted("2.7.3") as server, connected(server.url) as connection:
        answer = await connection.reader.read(ListDependencies("sales", "run", "load"))
    assert (answer.reason, server.asked("/dependencies")) == ("unsupported", [])
    assert "Airflow 2.7.3" in answer.detail


@pytest.mark.parametrize("dag_id", ["~", "..", "a/dagRuns", "a\nb"])
async def test_an_id_cannot_reach_another_endpoint(server, dag_id):
    async with connected(server.url) as connection:
        assert (await connection.reader.read(GetDag(dag_id))).reason == "missing"
    assert [request.path for request in server.requests] == ["/api/v2/version"]


@pytest.mark.parametrize("fault", [html_page(502), html_page(200), refusal(500), cut_off])
async def test_a_write_is_sent_once_and_its_outcome_called_unknown(server, fault):
    server.on("/dags/sales", in_turn(fault, dag_row("sales")))
    pause = Request("PATCH", "/dags/sales", body={"is_paused": True})
    async with connected(server.url) as connection:
        with pytest.raises(OutcomeUnknownError, match="may or may not"):
            await connection.api.write(await connection.api.release(), pause)
    assert len(server.asked("/dags/sales")) == 1


async def test_airflow_2_is_asked_for_one_log_at_a_time():
    crowd = Crowd(text("ValueError: bad"))
    async with Scripted("2.11.2") as server, connected(server.url) as connection:
        for run in "abcd":
            server.on(LOG_PATH.format(run), crowd)
        logs = await asyncio.gather(*(connection.reader.read(log_of(run)) for run in "abcd"))
    assert all("ValueError: bad" in log.text for log in logs)
    assert crowd.most == 1


@pytest.mark.parametrize(("finished", "requests"), [(True, 1), (False, 2)])
async def test_only_a_finished_try_is_cached_and_it_is_masked(server, finished, requests):
    server.on(
        LOG_PATH.format("a"), text("postgresql://etl:hunter22@db/sales is away\nMarking task as FAILED")
    )
    async with connected(server.url) as connection:
        for _ in range(2):
            log = await connection.reader.read(log_of("a", finished=finished))
    assert log.complete
    assert "is away" in log.text
    assert "hunter22" not in log.text
    assert len(server.asked("/logs/1")) == requests


async def test_an_endless_log_is_cut_and_its_task_is_then_left_alone(server):
    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b"still working\n" * 5000)
            await asyncio.sleep(0)

    server.on(LOG_PATH.format("a"), endless)
    async with connected(server.url, log_megabytes=1) as connection:
        first, second = [await connection.reader.read(log_of(run)) for run in "ab"]
    assert not first.complete
    assert (second.reason, len(server.asked("/logs/1"))) == ("skipped", 1)
    assert "over 1 MB" in second.detail


async def test_logs_are_held_back_while_airflow_is_slow(server):
    async with connected(server.url) as connection:
        for _ in range(5):
            connection.api.stats.record_reply(took=8)
        assert "slow" in (await connection.reader.read(log_of("a"))).detail
    assert server.asked("/logs/1") == []


async def test_a_log_is_read_again_until_it_ends_and_for_a_run_made_anew(server):
    first, second = (datetime(2026, 3, day, tzinfo=UTC) for day in (1, 2))
    ended = "INFO - Starting attempt 1\nMarking task as FAILED"
    steps = [
        ("*** No logs found on s3", first),
        ("INFO - Starting attempt 1", first),
        (ended, first),
        (f"{ended}\nINFO - Starting attempt 1", second),
        (f"{ended}\n{ended}", second),
    ]
    async with connected(server.url) as connection:
        for so_far, end in steps:
            server.on(LOG_PATH.format("a"), text(so_far))
            assert (await connection.reader.read(replace(log_of("a"), ended=end))).text == so_far
