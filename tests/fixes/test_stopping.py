"""No task is cleared while its old process may still be alive."""

import pytest

from tests.support.runtime import words_of

RUNNING = "INFO - Started process 41 to run task\n"
STOPPING = (
    RUNNING
    + "INFO - Process psutil.Process(pid=77, status='terminated') (77) terminated with exit code None\n"
)
GONE = (
    STOPPING + "INFO - Process psutil.Process(pid=41, status='terminated') (41) terminated with exit code 0\n"
)
POKED_BEFORE = "INFO - Started process 30 to run task\nINFO - Task exited with return code 0\n" + RUNNING


async def marked(start, version, line="mark-failed sales load", log=STOPPING):
    app = await start(version=version)
    run = app.world.add_past_run("sales", "running", ("success", "running", "none"))
    app.world.add_task(run, "extract", log="INFO - Task exited with return code 0")
    app.world.add_task(run, "load", "running", log=log)
    await app.submit(await app.ask(line))
    await app.wait(4, every=2)
    app.world.writes.clear()
    return app


@pytest.mark.parametrize("line", ["retry sales", "clear-run sales"])
@pytest.mark.parametrize("log", [STOPPING, POKED_BEFORE])
async def test_on_airflow_2_it_waits_until_the_log_shows_the_process_gone(start, line, log):
    app = await marked(start, "2.11.2", log=log)
    form = await app.ask(line)
    assert "The old process of load may still be stopping" in words_of(form)
    await app.submit(form)
    await app.wait(60)
    assert app.world.writes == []
    assert "may still be stopping" in app.said

    app.world.logs["sales", "nightly", "load", -1, 1] = GONE
    await app.wait(30, every=5)
    assert len(app.world.writes) == 1


@pytest.mark.parametrize(("version", "seconds"), [("2.11.2", 100), ("3.3.2", 20)])
async def test_with_no_sign_from_the_process_it_waits_as_long_as_airflow_allows_it(start, version, seconds):
    app = await marked(start, version, log="")
    await app.submit(await app.ask("retry sales"))
    await app.wait(seconds - 5, every=5)
    assert app.world.writes == []
    await app.wait()
    assert (len(app.world.writes), app.said[0]) == (1, "✅")


async def test_two_retries_that_both_wait_clear_it_once(start):
    app = await marked(start, "3.3.2")
    for form in [await app.ask("retry sales") for _ in range(2)]:
        await app.submit(form)
    await app.wait()
    assert len(app.world.writes) == 1


async def test_a_run_is_not_resumed_while_its_old_processes_are_stopping(app):
    run = app.world.add_past_run("sales", "failed", ("success", "skipped", "none"))
    app.world.add_task(run, "load", "skipped", try_number=1)
    await app.apply("resume sales", 0)
    await app.wait(15, every=5)
    assert app.world.writes == []
    await app.wait()
    assert app.said[0] == "✅"


@pytest.mark.parametrize("version", ["2.11.2", "3.3.2"])
async def test_a_task_that_has_just_failed_by_itself_is_retried_at_once(start, version):
    app = await start(version=version)
    app.world.add_past_run("sales", "failed")
    await app.submit(await app.ask("retry sales"))
    assert len(app.world.writes) == 1
