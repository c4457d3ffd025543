"""The patterns in tests/live/dags/outcomes, each beside a healthy look-alike, and the right answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scene:
    kind: str  # the outcome of the run with the latest data
    causes: str = ""  # every finding, in order
    dag: str | None = None
    task_id: str | None = None


SCENES = {
    "teardown_fails": Scene("teardown-failed", "cleanup-failed code-error"),
    "teardown_fails_the_run": Scene("teardown-failed", "cleanup-failed code-error"),
    "teardown_works": Scene("worked"),
    "torn_down": Scene("failed", "code-error"),
    "clean_up_fails": Scene("teardown-failed", "cleanup-failed code-error"),
    "watcher": Scene("failed", "code-error"),
    "watcher_asked": Scene("failed", "code-error", dag="watcher", task_id="watcher"),
    "watcher_idle": Scene("worked"),
    "notified": Scene("hidden-failure", "masked-failure code-error"),
    "fallback": Scene("fallback", "fallback-used code-error"),
    "fallback_idle": Scene("worked"),
    "fallback_fails": Scene("failed", "code-error code-error"),
    "fallback_bad_join": Scene("skipped-by-accident", "skipped-join"),
    "either_source": Scene("fallback", "fallback-used code-error"),
    "fail_fast": Scene("failed", "code-error"),
    "past_date": Scene("failed", "code-error"),
    "task_marked": Scene("worked", "marked-green"),
    "run_marked": Scene("hidden-failure", "masked-failure code-error"),
    "bad_join": Scene("skipped-by-accident", "skipped-join"),
    "bad_join_asked": Scene("skipped-by-accident", "skipped-join", dag="bad_join", task_id="publish"),
    "good_join": Scene("skipped-by-design"),
    "good_join_asked": Scene("skipped-by-design", dag="good_join", task_id="full_load"),
    "bad_bypass": Scene("skipped-by-accident", "skipped-join"),
    "overruled": Scene("skipped-by-accident", "skipped-join"),
    "skipped_index": Scene("skipped-by-accident", "skipped-join"),
    "nothing_new": Scene("skipped-by-design"),
    "exit_99": Scene("skipped-by-design"),
    "latest_only": Scene("worked"),
    "gave_up": Scene("idle", "all-skipped"),
    "stopped_working": Scene("idle", "keeps-skipping"),
    "only_markers": Scene("skipped-by-design"),
    "two_circuits": Scene("skipped-by-design"),
    "every_rule": Scene("skipped-by-design"),
    "swallowed": Scene("worked"),
    "handled": Scene("worked"),
    "swallowed_in_python": Scene("worked"),
    "callback_fails": Scene("worked"),
    "second_try": Scene("worked"),
}


# Marking a run as a success leaves its failed tasks as they are on Airflow 3, and marks them too on 2.
ON_AIRFLOW_2 = {"run_marked": Scene("worked", "marked-green")}


def scene_of(major, name):
    return (ON_AIRFLOW_2.get(name) if major == 2 else None) or SCENES[name]


def dag_id_of(name):
    return f"outcomes_{SCENES[name].dag or name}"
