"""The example DAGs that Airflow installs, and the right answer about each (model-labelled).

Datasets are spelt as assets here. A name that one release lacks is simply not asked about there.
"""

from dataclasses import replace

from tests.diagnosis.staged_waits import Case, check

# These call a web service, need a cluster, install packages, or delete a file outside Airflow's home.
NOT_RUN = """
    example_analytics example_asset_with_watchers example_branch_operator
    example_branch_python_operator_decorator example_dag_decorator example_kubernetes_executor
    example_local_kubernetes_executor example_python_decorator example_python_operator example_retry_policy
    tutorial_objectstorage tutorial_taskflow_api_virtualenv
"""
BY_HAND = """
    asset1_producer asset2_producer asset_alias_example_alias_producer
    asset_alias_example_alias_producer_with_no_taskflow asset_produces_2 asset_s3_bucket_producer
    asset_s3_bucket_producer_with_no_taskflow example_asset_state_store_producer example_bash_decorator
    example_complex example_display_name example_dynamic_task_mapping
    example_dynamic_task_mapping_with_no_taskflow_operators example_measurement_correction_decorator
    example_measurement_correction_operator example_params_trigger_ui example_params_ui_tutorial
    example_sensor_decorator example_sensors example_setup_teardown example_setup_teardown_taskflow
    example_short_circuit_decorator example_short_circuit_operator example_simplest_dag example_task_group
    example_task_group_decorator example_task_group_mapping example_task_mapping_second_order
    example_task_state_store example_task_state_store_async example_task_state_store_mapped
    example_time_delta_sensor_async example_xcom_args example_xcom_args_with_operators ingest_region_stats
    ingest_regional_sales live_region_player_stats multi_region_player_stats tutorial_dag
    tutorial_taskflow_api
"""
BY_THEMSELVES = """
    aggregate_regional_sales asset_alias_example_alias_consumer
    asset_alias_example_alias_consumer_with_no_taskflow asset_consumes_1 asset_consumes_1_and_2
    asset_produces_1 asset_s3_bucket_consumer asset_s3_bucket_consumer_with_no_taskflow
    asset_with_extra_by_context asset_with_extra_by_yield asset_with_extra_from_classic_operator child_dag
    conditional_asset_and_time_based_timetable consume_1_and_2_with_asset_expressions
    consume_1_or_2_with_asset_expressions consume_1_or_both_2_and_3_with_asset_expressions
    consumes_asset_decorator example_asset_state_store_consumer example_bash_operator
    example_branch_datetime_operator example_branch_datetime_operator_2 example_branch_datetime_operator_3
    example_branch_labels example_custom_weight example_external_task_marker_parent
    example_nested_branch_dag example_skip_dag example_subdag_operator example_trigger_controller_dag
    example_trigger_target_dag example_weekday_branch_operator example_xcom latest_only
    latest_only_with_trigger scatter_live_region_to_segments segment_region_stats_early_rollup
    segment_region_stats_rollup summarize_live_region_stats team_analytics_producer team_ml_consumer
    tutorial tutorial_taskflow_templates
"""
# They start a run every minute or two, so they are asked about first and then paused.
FREQUENT = "example_branch_dop_operator_v3 example_passing_params_via_test_command example_sla_dag"
# They read events that other examples must have written.
READERS = "read_asset_event read_asset_event_from_classic"
WITHOUT_THEIR_ASSETS = """
    asset_consumes_1_never_scheduled asset_consumes_unknown_never_scheduled daily_team_a_rollup
    monthly_team_a_rollup player_odds_quality_check_wont_ever_to_trigger regional_stats_breakdown
"""
# What these do depends on the hour or the day: they are healthy once they have run.
NOT_YET_DUE = """
    example_workday_timetable ingest_team_a_player_stats team_b_player_stats team_c_player_stats
    train_weekly_model
"""
NOT_YET_FED = "clean_and_combine_player_stats compute_player_odds daily_inference trailing_week_inference"

SERVED = {3: 114, 2: 69}
WAITING = Case("waiting-for-assets", alerts=False)
CASES = {
    **dict.fromkeys(
        f"{BY_HAND} {BY_THEMSELVES} {FREQUENT} {READERS} {NOT_YET_DUE} {NOT_YET_FED}".split(), Case()
    ),
    **dict.fromkeys(WITHOUT_THEIR_ASSETS.split(), WAITING),
    # A bare RuntimeError names no cause, so the answer is the error and its place.
    "example_failed_dag": Case("unknown", ("line 29, in fail_task", "RuntimeError"), alerts=True),
    # Three tasks ask at once, and any of them may have waited longest.
    "example_hitl_operator": Case(
        "awaiting-approval", (": wait_for_", "2 other tasks wait for an answer too"), alerts=False
    ),
    # It is meant for `airflow tasks test`, which would pass the parameter.
    "example_passing_params_via_test_command": Case("run-input-missing", ("reads foo",), alerts=True),
    # Its child has by then run by itself, for the same date.
    "example_external_task": Case("triggered-run-failed", ("already has a run",), "mark-success", True),
    # It calls a method that this release's SDK lacks.
    "example_task_state_store_async": Case("code-error", ("no attribute 'aget'",), alerts=True),
    # Its first sensor needs a run of the parent with the same date, and its second a group that is not there.
    "example_external_task_marker_child": Case("waits-for-missing-run", alerts=True),
}
# Another example declares their asset under another name.
ON_AIRFLOW_3 = dict.fromkeys(
    READERS.split(), Case("missing-config", ("is inactive: s3://output/1.txt",), alerts=True)
)
ON_AIRFLOW_2 = {
    # `catchup` is on by default there, and it starts in 2021.
    "example_workday_timetable": Case("catchup-flood", ("about",), alerts=True),
    # These have no schedule there, and are not triggered.
    "example_external_task_marker_parent": Case("not-due-yet", ("no schedule",), alerts=False),
    "example_external_task_marker_child": Case("not-due-yet", ("no schedule",), alerts=False),
    # It lists files relative to a checkout of Airflow, and finds none.
    "example_bash_decorator": Case("code-error", ("stat: missing operand",), alerts=True),
    # Its template uses a class that templates are not given.
    "read_asset_event_from_classic": Case("template-error", ("Dataset",), alerts=True),
    # The file that it names is not in that release's package.
    "tutorial_taskflow_templates": Case("template-error", ("sql/test.sql",), alerts=True),
}


def name_of(dag_id):
    return dag_id.replace("dataset", "asset")


def case_of(dag_id, major, *, has_run):
    name = name_of(dag_id)
    if not has_run and name in NOT_YET_DUE.split():
        return Case("not-due-yet", alerts=False)
    if not has_run and name in NOT_YET_FED.split():
        return WAITING
    return (ON_AIRFLOW_3 if major == 3 else ON_AIRFLOW_2).get(name) or CASES[name]


def check_example(diagnosis, *, has_run):
    """Holds the first finding to the case. On a busy machine, Airflow 3 may also fail a task that resumes."""
    meant = [each for each in diagnosis.findings if "as it resumed from a wait" not in str(each.summary)]
    case = case_of(diagnosis.dag_id, diagnosis.airflow, has_run=has_run)
    check(case, replace(diagnosis, findings=tuple(meant[:1])))
