"""The model on shapes of DAG that the staged scenes lack."""

import pytest

from bot.airflow.model import Run, Task, TaskInstance
from bot.diagnosis.outcomes.outcome import Outcome
from bot.diagnosis.outcomes.roles import TaskGraph
from tests.diagnosis.scenery import NOW

OPERATORS = {
    "choose": "BranchPythonOperator",
    "route": "RegionRouter",
    "gate": "ShortCircuitOperator",
    "wait": "S3KeySensor",
    "start": "EmptyOperator",
    "end": "EmptyOperator",
    "nothing": "EmptyOperator",
    "tell": "SlackWebhookOperator",
}
STATES = {"+": ("success", 1), "!": ("failed", 1), "-": ("skipped", 0), "~": ("skipped", 1)}


def outcome(edges, ended, state="success"):
    """`a>b,c>d:one_success` chains tasks. In `ended`: + green, ! failed, - skipped, ~ by itself."""
    rules, children = {}, {}
    for chain in edges.split():
        steps = [[each.partition(":") for each in step.split(",")] for step in chain.split(">")]
        for step, following in zip(steps, [*steps[1:], []], strict=True):
            for name, _, rule in step:
                rules[name] = rule or rules.get(name, "all_success")
                children.setdefault(name, []).extend(each[0] for each in following)
    tasks = {
        name: Task(
            task_id=name,
            operator=OPERATORS.get(name, "PythonOperator"),
            trigger_rule=rule,
            downstream=tuple(children[name]),
            is_mapped=name == "each",
        )
        for name, rule in rules.items()
    }
    ids = {"dag_id": "sales", "run_id": "first"}
    instances = tuple(
        TaskInstance(**ids, task_id=each[1:], state=STATES[each[0]][0], try_number=STATES[each[0]][1])
        for each in ended.split()
    )
    return Outcome(Run(**ids, state=state, run_type="manual", run_after=NOW), TaskGraph(tasks), instances)


@pytest.mark.parametrize(
    ("edges", "ended", "kind"),
    [
        # Only a task that looks like a fallback, and covers all that was blocked, saves the run.
        ("load>load_from_mirror:all_failed", "!load +load_from_mirror", "fallback"),
        ("load>react:all_failed", "!load +react", "hidden-failure"),
        ("load>tell:one_failed>end", "!load +tell +end", "hidden-failure"),
        ("load>rollback_load:one_failed", "!load +rollback_load", "hidden-failure"),
        ("api>parse>publish:one_success api>spare:all_failed>publish", "!api +spare +publish", "fallback"),
        ("api>audit>end:all_done api>use_cache:all_failed>end", "!api +use_cache +end", "hidden-failure"),
        ("a,b>end:one_success", "!a +b +end", "hidden-failure"),
        ("start,load>publish:one_success", "+start !load +publish", "hidden-failure"),
        ("a>b:all_done", "!a +b", "hidden-failure"),
        ("make>load>drop:all_done_setup_success make>drop", "+make +load !drop", "teardown-failed"),
        # Joins.
        ("choose>a,b>end", "+choose +a -b -end", "skipped-by-accident"),
        ("route>a,b>publish", "+route +a -b -publish", "skipped-by-accident"),
        ("choose>a,b>publish:none_skipped", "+choose +a -b -publish", "skipped-by-accident"),
        ("choose>a,b b,lookup>report", "+choose +a +lookup -b -report", "skipped-by-design"),
        ("choose>a,b>j:none_failed>x x,b>after_b", "+choose +a -b +j +x -after_b", "skipped-by-design"),
        ("choose>a,b,c a>b", "+choose -a -b +c", "skipped-by-design"),
        ("a>gate>b>cleanup:all_done", "+a +gate -b -cleanup", "skipped-by-design"),
        ("a,b>rollback:one_failed>mail a>mail", "+a +b -rollback -mail", "worked"),
        ("a>tell:one_failed>cleanup a>cleanup", "+a -tell -cleanup", "skipped-by-accident"),
        ("list>each>total", "+list +each ~each -total", "skipped-by-accident"),
        ("list>each>total:none_failed", "+list +each ~each +total", "worked"),
        # Runs that did nothing, and look-alikes.
        ("start>wait>load>end:none_failed", "+start ~wait -load +end", "idle"),
        ("wait>load>tell:all_done", "~wait -load +tell", "idle"),
        ("make>gate>load>drop:all_done_setup_success make>drop", "+make +gate -load +drop", "idle"),
        ("list>each", "+list -each", "idle"),
        ("choose>a,b", "+choose -a -b", "idle"),
        ("choose>load,nothing>end:none_failed", "+choose -load +nothing +end", "skipped-by-design"),
        ("wait>extra load", "~wait -extra +load", "skipped-by-design"),
        ("load", "", "empty"),
    ],
)
def test_a_green_run(edges, ended, kind):
    assert outcome(edges, ended).kind == kind


@pytest.mark.parametrize(
    ("edges", "ended", "kind"),
    [
        (
            "load>use_cache:all_failed>watcher:one_failed load>watcher",
            "!load +use_cache !watcher",
            "fallback",
        ),
        ("load>use_cache:all_failed>publish:none_failed load>publish", "!load +use_cache", "failed"),
        ("load>cleanup:all_done", "~load !cleanup", "failed"),  # as after a timeout
        ("load>send_mail:all_done", "+load !send_mail", "failed"),
        ("load", "+load", "failed"),  # marked by hand
    ],
)
def test_a_red_run(edges, ended, kind):
    assert outcome(edges, ended, "failed").kind == kind


def test_a_run_under_way_foresees_its_fallback_but_has_not_delivered():
    running = outcome("load>use_cache:all_failed", "!load", "running")
    assert (running.covered_by, running.delivered) == ({"load": "use_cache"}, False)


def test_a_skipped_end_marker_loses_no_data():
    assert outcome("choose>a,b>end", "+choose +a -b -end").delivered
    assert not outcome("choose>a,b>end>publish", "+choose +a -b -end -publish").delivered


def test_only_a_watcher_is_taken_to_echo_a_failure():
    edges = "a>b:all_done a,b>final_status:all_done"
    assert outcome(edges, "!a !b !final_status", "failed").echoes == {"final_status": "a"}
