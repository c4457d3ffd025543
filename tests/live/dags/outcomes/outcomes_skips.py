"""Airflow DAGs that skip tasks, by design and by accident."""

from outcomes_kit import (
    DAILY,
    AirflowSkipException,
    BashOperator,
    LatestOnlyOperator,
    branch,
    gate,
    marker,
    pipeline,
    soft_sensor,
    task,
    works,
)

for name, rule in (("bad_join", "all_success"), ("good_join", "none_failed_min_one_success")):
    with pipeline(name):
        paths = [works("full_load"), works("delta_load")]
        branch("delta_load") >> paths >> marker("join", trigger_rule=rule) >> works("publish")

with pipeline("bad_bypass"):
    choose, rebuild, publish = branch("publish"), works("rebuild"), works("publish")
    choose >> [rebuild, publish]
    rebuild >> publish

with pipeline("overruled"):
    publish = works("publish", trigger_rule="none_failed")
    gate() >> works("load_returns") >> publish
    works("load_orders") >> publish

with pipeline("nothing_new"):
    works("extract") >> gate() >> works("load")

with pipeline("exit_99"):
    [works("load"), BashOperator(task_id="archive", bash_command="exit 99")] >> marker("end")

with pipeline("latest_only", **DAILY):
    LatestOnlyOperator(task_id="latest_only") >> works("publish")

with pipeline("gave_up"):
    works("prepare") >> soft_sensor() >> works("load")

with pipeline("stopped_working"):
    soft_sensor() >> works("load")

with pipeline("only_markers"):

    @task
    def skips():
        raise AirflowSkipException

    for rule in ("all_success", "one_success"):
        sources = [skips.override(task_id=f"skips_{rule}")(), marker(f"passes_{rule}")]
        sources >> marker(rule, trigger_rule=rule) >> marker(f"after_{rule}")

with pipeline("two_circuits"):
    gate(ignore_downstream_trigger_rules=False) >> marker("stopped") >> marker("end", trigger_rule="all_done")
    marker("start") >> marker("passed")

with pipeline("every_rule"):
    passed, skipped = marker("passed"), BashOperator(task_id="skipped", bash_command="exit 99")
    rules = (
        "all_success all_failed all_done all_skipped one_success one_failed one_done none_failed "
        "none_skipped none_failed_min_one_success"
    )
    for rule in rules.split():
        [passed, skipped] >> marker(rule, trigger_rule=rule)
