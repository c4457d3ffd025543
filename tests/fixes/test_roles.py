"""What a retry's preview makes of teardowns and fallbacks."""

import pytest

from bot.airflow.model import Task
from tests.support.runtime import words_of

CLUSTER = (
    Task(task_id="create", downstream=("load", "delete")),
    Task(task_id="load", downstream=("delete",)),
    Task(task_id="delete", trigger_rule="all_done_setup_success"),
)
CLEANED = (Task(task_id="load", downstream=("cleanup",)), Task(task_id="cleanup", trigger_rule="all_done"))
COVERED = (
    Task(task_id="load", downstream=("use_cache",)),
    Task(task_id="use_cache", trigger_rule="all_failed"),
)


@pytest.mark.parametrize(
    ("tasks", "run", "states", "words"),
    [
        (CLUSTER, "failed", "success failed success", "So will create and delete, which succeeded"),
        (CLEANED, "success", "failed success", "If load needs what it removes, clear the whole run."),
        (
            COVERED,
            "success",
            "failed success",
            "use_cache stands in for load, so a retry may load the data twice.",
        ),
    ],
)
async def test_the_preview_says_what_the_dag_has_done_since(app, tasks, run, states, words):
    app.world.add_pipeline("sales", tasks)
    app.world.add_past_run("sales", run, states.split())
    assert words in words_of(await app.ask("retry sales"))


async def test_a_failed_teardown_is_retried_alone(app):
    app.world.add_pipeline("sales", CLUSTER)
    app.world.add_past_run("sales", "success", ["success", "success", "failed"])
    preview = words_of(await app.ask("retry sales"))
    assert "delete will be cleared" in preview
    assert "create" not in preview
