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
    bench = await start(version=version)
    run = bench.world.add_past_run("sales", "running", ("success", "running", "none"))
    bench.world.add_task(run, "extract", log="INFO - Task exited with return code 0")
    bench.world.add_task(run, "load", "running", log=log)
    await bench.submit(await bench.ask(line))
    await bench.wait(4, every=2)
    bench.world.writes.clear()
    return bench


@pytest.mark.parametrize("line", ["retry sales", "clear-run sales"])
@pytest.mark.parametrize("log", [STOPPING, POKED_BEFORE])
async def test_on_airflow_2_it_waits_until_the_log_shows_the_process_gone(start, line, log):
    bench = await marked(start, "2.11.2", log=log)
    form = await bench.ask(line)
    assert "The old process of load may still be stopping" in words_of(form)
    await bench.submit(form)
    await bench.wait(60)
    assert bench.world.writes == []
    assert "may still be stopping" in bench.said

    bench.world.logs["sales", "nightly", "load", -1, 1] = GONE
    await bench.wait(30, every=5)
    assert len(bench.world.writes) == 1


@pytest.mark.parametrize(("version", "seconds"), [("2.11.2", 100), ("3.3.2", 20)])
async def test_with_no_sign_from_the_process_it_waits_as_long_as_airflow_allows_it(start, version, seconds):
    bench = await marked(start, version, log="")
    await bench.submit(await bench.ask("retry sales"))
    await bench.wait(seconds - 5, every=5)
    assert bench.world.writes == []
    await bench.wait()
    assert (len(bench.world.writes), bench.said[0]) == (1, "✅")


async def test_two_retries_that_both_wait_clear_it_once(start):
    bench = await marked(start, "3.3.2")
    for form in [await bench.ask("retry sales") for _ in range(2)]:
        await bench.submit(form)
    await bench.wait()
    assert len(bench.world.writes) == 1


async def test_a_run_is_not_resumed_while_its_old_processes_are_stopping(bench):
    run = bench.world.add_past_run("sales", "failed", ("success", "skipped", "none"))
    bench.world.add_task(run, "load", "skipped", try_number=1)
    await bench.apply("resume sales", 0)
    await bench.wait(15, every=5)
    assert bench.world.writes == []
    await bench.wait()
    assert bench.said[0] == "✅"


@pytest.mark.parametrize("version", ["2.11.2", "3.3.2"])
async def test_a_task_that_has_just_failed_by_itself_is_retried_at_once(start, version):
    bench = await start(version=version)
    bench.world.add_past_run("sales", "failed")
    await bench.submit(await bench.ask("retry sales"))
    assert len(bench.world.writes) == 1
