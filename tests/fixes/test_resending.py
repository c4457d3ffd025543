"""A write that surely did not arrive is sent again, and no other."""

import pytest
from aiohttp import web

from bot.airflow.changes import OutcomeUnknownError, ServerError
from bot.airflow.client.messages import Request
from bot.airflow.model import Schedule
from bot.fixes.executor import MOST_ATTEMPTS
from tests.fixes.test_bulk import Storm
from tests.support.runtime import words_of
from tests.support.scripted import Scripted, connected, html_page, refusal

FOUR_DAYS = "backfill sales 2026-01-01 2026-01-04"


@pytest.fixture(params=["one by one", "as a batch"])
def sales(app, request):
    dag = app.world.add_pipeline("sales")
    if request.param == "as a batch":
        app.world.change(dag, schedule=Schedule(kind="other"))
    return app


@pytest.mark.parametrize("fault", ["error", "unreachable"])
async def test_a_backfill_says_what_is_known_and_sends_again(sales, fault):
    sales.world.faults = [fault] * 4
    await sales.submit(await sales.ask(FOUR_DAYS))
    await sales.wait(5, every=1)
    assert "0 of 4\n4 not started" in sales.said
    assert "That request changed nothing, so I will send it again." in sales.said
    assert ("Database is locked" if fault == "error" else "Cannot reach") in sales.said

    await sales.wait(900)
    assert "4 of 4\n4 succeeded" in sales.said
    assert "send it again" not in sales.said
    assert len(sales.world.runs) == 4


async def test_runs_that_airflow_never_made_are_not_called_failed(sales):
    sales.world.faults = ["error"] * 4 * MOST_ATTEMPTS
    await sales.apply("backfill sales 2026-01-01 2026-01-10", 900)
    assert "4 dates went wrong in a row: 4 refused by Airflow." in sales.said
    assert f"Database is locked. Nothing was changed. I tried {MOST_ATTEMPTS} times." in sales.said
    assert sales.world.runs == {}

    sales.world.faults.clear()
    await sales.submit(await sales.click(sales.message, "Retry failed"))
    await sales.wait(900)
    assert "10 succeeded" in words_of(sales.chat.top_level[0].message)


async def test_an_unanswered_write_is_not_called_running(sales):
    sales.world.faults = ["lost"] * 4
    await sales.apply(FOUR_DAYS, 60)
    assert "0 of 4\n4 not confirmed by Airflow" in sales.said


@pytest.mark.parametrize("fault", ["error", "error afterwards", "unreachable"])
async def test_a_bulk_retry_clears_each_run_once(app, fault):
    storm = Storm(app)
    for day in (1, 2):
        storm.fail("orders", day)
    app.world.faults = [fault, fault]
    await storm.retry()
    assert storm.cleared == ["orders day_1", "orders day_2"]
    assert "2 succeeded" in app.said


async def test_a_run_that_someone_retried_between_two_attempts_is_left_alone(app):
    storm = Storm(app)
    storm.fail("orders")
    app.world.faults = ["error"]
    await app.submit(await storm.preview())
    await app.wait(5, every=1)
    app.world.change(app.world.of_run("orders", "day_1")[1], try_number=2, max_tries=1)
    await app.wait()
    assert (storm.cleared, "1 skipped" in app.said) == ([], True)


async def test_a_single_fix_reports_airflows_error_at_once_and_can_be_asked_for_again(app):
    app.world.add_past_run("sales", "failed")
    app.world.fault = "error"
    await app.submit(await app.ask("retry sales"))
    await app.wait(1, every=1)
    assert "Airflow answered HTTP 503: Database is locked. Nothing was changed." in app.said
    await app.apply("retry sales")
    assert (len(app.world.writes), app.said[0]) == (1, "✅")


async def test_a_crash_at_any_moment_of_a_resending_clears_no_run_twice(app):
    async def confirm_and_watch(form):
        await app.submit(form)
        await app.wait(240, every=60)

    moments, has_died = 0, True
    while has_died:
        storm = Storm(app)
        storm.fail(f"orders_{moments}")
        app.world.writes.clear()
        app.world.faults = ["error"]
        app.world.log_for = lambda *_: "ValueError: still broken"
        has_died = await app.dying_after(moments, confirm_and_watch(await storm.preview()))
        await app.wait(600, every=100)
        assert len(storm.cleared) <= 1 if has_died else len(storm.cleared) == 1, moments
        moments += 1
    assert moments > 8


@pytest.mark.parametrize(
    ("answer", "is_airflows"),
    [
        (refusal(503, "Database is locked."), True),
        (refusal(500, {"reason": "Database error"}), True),
        (lambda _: web.Response(status=500, text="Internal Server Error"), True),
        (html_page(500), False),
        (html_page(503), False),
        (refusal(504), False),
    ],
)
async def test_only_airflows_own_error_shows_that_it_has_finished_with_a_write(answer, is_airflows):
    async with Scripted() as server, connected(server.url) as connection:
        server.on("/dags/sales", answer)
        pause = Request("PATCH", "/dags/sales", body={"is_paused": True})
        with pytest.raises(OutcomeUnknownError) as caught:
            await connection.api.write(await connection.api.release(), pause)
    assert isinstance(caught.value, ServerError) == is_airflows
