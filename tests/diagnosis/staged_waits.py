"""The DAGs in tests/live/dags/waits, and the right answer about each."""

from dataclasses import dataclass

from bot.advice.adviser import Adviser
from bot.runbooks import RunbookContext
from tests.diagnosis.scenery import LIBRARY
from tests.diagnosis.staged import causes_in
from tests.support.runtime import words_of


@dataclass(frozen=True)
class Case:
    """`causes` lists every finding in order, so an empty one means healthy."""

    causes: str = ""
    says: tuple[str, ...] = ()
    fixes: str | None = None
    alerts: bool | None = None
    dag: str | None = None
    task_id: str | None = None
    since: tuple[int, int] = (2, 10)


CHAIN = "waits_grandparent.start → waits_parent.start → waits_child.load"
CONDITION = "s3://waits/manual or (s3://waits/orders and s3://waits/rates), and already has s3://waits/orders"
CASES = {
    "grandparent": Case("triggered-run-failed sql-error", (CHAIN, "staging_orders"), "retry"),
    "parent_of_mended": Case("triggered-run-failed", ("has since succeeded",), "mark-success"),
    "parent_of_paused": Case("waiting-for-dag paused", ("which is paused",), "unpause", alerts=True),
    "parent_of_nothing": Case("triggered-run-failed", ("no such DAG",)),
    "parent_again": Case("triggered-run-failed", ("reset_dag_run=True",)),
    "parent_of_slow": Case(says=("waiting for waits_slow_child",)),
    "good_parent": Case(),
    "mixed": Case("code-error file-permission", ("2 different ways", "3 (latam)", "load[2] (apac)")),
    "one_index": Case("file-permission", ("load[2] (apac)",), dag="mixed", task_id="load[2]"),
    "green_index": Case(says=("load[1]",), dag="mixed", task_id="load[1]"),
    "mapped_well": Case(),
    "group": Case("code-error", ("each_file.parse[1]",)),
    "green_in_group": Case(dag="group", task_id="each_file.load[0]"),
    "oversized": Case("xcom-error", ("max_map_length",)),
    "futile": Case("missing-dependency", ("will try it again at", "5 tries are left"), "", alerts=True),
    "hopeful": Case("network", ("Nothing yet",), "", alerts=False),
    "conf": Case("run-input-missing", ("reads customer", "given in run before"), "trigger"),
    "conf_template": Case("run-input-missing", ("reads customer",), "trigger"),
    "dateless": Case("run-input-missing", ("logical date",), "trigger", since=(3, 0)),
    "no_file": Case("sensor-timeout", ("looks for /data/incoming/first.csv.", "timeout of 15 s")),
    "for_file": Case(),
    "deferred": Case("no-triggerer", ("airflow triggerer",), alerts=True),
    "too_early": Case("sensor-waiting", ("2037-01-01",), alerts=False),
    "near_miss": Case("waits-for-missing-run", ("by 35 ms",), "mark-success", alerts=True),
    "exact": Case(),
    "for_group": Case("waiting-for-dag code-error", ("waits_staging.stage.transform",)),
    "fails_along": Case("waiting-for-dag code-error", ("Root cause in waits_staging",)),
    "starved": Case("sensor-deadlock", ('mode="reschedule" on waits_hog.wait',), "resize-pool", alerts=True),
    "hog": Case("waiting-for-dag sensor-deadlock"),
    "own_hog": Case("sensor-deadlock waiting-for-dag", ("max_active_tasks",), alerts=True),
    "either": Case("waiting-for-assets code-error", ("of s3://waits/manual or s3://waits/rates", CONDITION)),
    "any": Case(),
    "misspelt": Case("waiting-for-assets", ("does update s3://waits/orders",), alerts=False),
    "alias": Case(),
    "unused_alias": Case("waiting-for-assets", ("alias waits-imports",), alerts=False),
    "by_name": Case("waiting-for-assets code-error", ("an update of s3://waits/rates",), since=(3, 2)),
    "partitions": Case("waiting-for-assets", ("partition 2025-07-01 of s3://waits/costs",), since=(3, 2)),
    "partitions_met": Case(since=(3, 2)),
    "shop_east": Case("import-error", ("shop_list",)),
    "shop_closed": Case("dag-vanished", ("no longer defines it", "waits_shop_east")),
}


def words_in(diagnosis):
    return words_of(Adviser(LIBRARY, RunbookContext(airflow=diagnosis.airflow)).answer(diagnosis))


def check(case, diagnosis):
    words = words_in(diagnosis)
    assert causes_in(diagnosis) == case.causes.split(), words
    assert [each for each in case.says if each not in words] == [], words
    if case.fixes is not None:
        assert [fix.remedy for fix in diagnosis.findings[0].fixes] == case.fixes.split()
    if case.alerts is not None:
        assert diagnosis.findings[0].alertable == case.alerts
