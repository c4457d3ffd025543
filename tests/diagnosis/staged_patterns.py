"""The DAGs in tests/live/dags/patterns, and the right answer about each (model-labelled)."""

from tests.diagnosis.staged_waits import Case

CASES = {
    "deferred_parent": Case(),
    "campaign_over": Case(says=("end_date",)),
    "leap_day": Case("not-due-yet", ("02-29",), alerts=False),
    "listed_dates": Case(),
    "two_crons": Case(),
    "no_files_today": Case(),
    "one_at_a_time": Case("concurrency-limit", ("max_active_tis_per_dag",), alerts=False),
    "waits_for_its_time": Case(says=("wait_for_close",)),
    "cleared": Case(),
    "marked_skipped": Case(says=("admin marked enrich as skipped",)),
    "quiet_day": Case(),
    "cluster_not_needed": Case(),
    "deferred_parent_of_bad": Case("triggered-run-failed code-error", ("patterns_bad_child", "ZeroDivision")),
    "deferred_on_bad": Case("waiting-for-dag code-error", ("patterns_bad_source", "ZeroDivision")),
    # Neither its log nor the API tells which date its `execution_date_fn` asked for.
    "deferred_too_long": Case("sensor-timeout", ("patterns_waits_for_its_time",)),
    "deferred_on_wrong_date": Case("waits-for-missing-run", ("has no run with this date",), alerts=True),
    "run_out_of_time": Case("run-timeout", ("dagrun_timeout", "wait_for_close")),
    "behind_yesterday": Case(
        "depends-on-past code-error", ("until load has succeeded", "wait_for_downstream")
    ),
    "misspelt_branch": Case("code-error", ("ful_load",)),
    "maps_over_text": Case("xcom-error", ("list_files",)),
    "maps_over_too_many": Case("xcom-error", ("max_map_length",)),
    "setup_fails": Case("code-error", ("create_cluster",)),
    "after_its_end": Case("empty-run", ("end_date",)),
    "paused_itself": Case("paused code-error", ("max_consecutive_failed_dag_runs",)),
    "wider_than_its_pool": Case("pool-full", ("can never start", "500", "128"), alerts=True),
    "bad_callback": Case("missing-dependency", ("warehouse_client",)),
    "scheduled_without_conf": Case("run-input-missing", ("customer",)),
}
