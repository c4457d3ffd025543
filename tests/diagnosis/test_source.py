import ast
from textwrap import dedent

import pytest

from bot.diagnosis.dag_file.arguments import Argument, argument_of, change_argument, is_misplaced

LAYOUTS = {
    "one line": 'dag = DAG("orders", schedule="@daily")',
    "trailing comma": 'dag = DAG("orders", schedule="@daily",)',
    "one a line": 'with DAG(\n    dag_id="orders",\n    schedule="@daily",\n) as dag:\n    pass',
    "no last comma": 'with DAG(\n    "orders",\n    tags=["a"]  # mine, (really)\n):\n    pass',
    "long last value": 'DAG(\n    "orders",\n    tags=[\n        "a",\n    ],\n)',
    "hanging": 'DAG("orders",\n    schedule=None)',
    "tabs": 'DAG(\n\t"orders",\n)',
    "models": 'from airflow import models\nmodels.DAG("orders")',
    "alias": 'from airflow.sdk import DAG as Pipeline\nPipeline("orders")',
    "bare decorator": "@dag\ndef orders():\n    pass",
    "empty decorator": "@dag()\ndef orders():\n    pass",
    "decorator with id": '@decorators.dag(dag_id="orders")\ndef build():\n    pass',
    "decorator alias": "from airflow.sdk import dag as flow\n@flow(schedule=None)\ndef orders():\n    pass",
    "id in a variable": 'NAME = "ord"\nDAG(f"{NAME}ers")\nDAG("other")',
    "id from the file": "DAG(Path(__file__).stem)",
    "several": 'DAG("first", max_active_runs=9)\nDAG("orders")\nDAG("orders_2", max_active_runs=9)',
    "already set": 'DAG("orders", max_active_runs=(\n    2 * 8\n), tags=[])',
    "shared keywords": 'COMMON = dict(catchup=False)\nDAG("orders", **COMMON)',
    "default_args": 'ARGS = {\n    "owner": "me"\n}\nDAG("orders", default_args=ARGS)',
    "default_args call": 'DAG("orders", default_args=dict(owner="me", retries=0))',
    "wide letters": 'DAG("orders", description="größe 注文", max_active_runs=4, tags=["é"])',
    "form feed": '\x0c\nx = "a\u2028b"\nDAG("orders")',
    "windows": '\ufeffimport os\r\nDAG(\r\n    "orders",\r\n)\r\n',
    "bad escape": 'x = "\\d"\nDAG("orders")',
}


def applied(source, change):
    lines = source.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    first, count = change.line - 1, change.before.count("\n") + 1
    assert "\n".join(lines[first : first + count]) == change.before
    return "\n".join([*lines[:first], change.after, *lines[first + count :]])


@pytest.mark.parametrize("name", ["max_active_runs", "retries"])
@pytest.mark.parametrize("source", LAYOUTS.values(), ids=LAYOUTS)
def test_an_applied_change_sets_the_argument(source, name):
    edited = applied(source, change_argument(source, "orders", "orders.py", name, "1"))

    assert argument_of(edited, "orders", name).text == "1"


def test_an_addition_keeps_the_layout_and_the_comment():
    change = change_argument(LAYOUTS["no last comma"], "orders", "orders.py", "catchup", "False")

    assert (change.line, change.advice) == (3, "add catchup=False")
    assert change.after == '    tags=["a"],  # mine, (really)\n    catchup=False,'


def test_only_the_named_dag_changes():
    source = LAYOUTS["several"]
    edited = applied(source, change_argument(source, "orders", "x.py", "max_active_runs", "1"))

    assert argument_of(edited, "first", "max_active_runs") == Argument("9", 1)
    assert argument_of(edited, "orders_2", "max_active_runs") == Argument("9", 3)


def test_a_start_date_is_followed_through_default_args_and_variables():
    source = dedent("""\
        BEGIN = datetime.now()
        BASE = {"start_date": BEGIN}
        DAG("orders", default_args={**BASE, "catchup": False}, schedule_interval="@daily")
    """)

    assert argument_of(source, "orders", "start_date") == Argument("datetime.now()", 1)
    assert argument_of(source, "orders", "schedule") == Argument('"@daily"', 3)
    assert change_argument(source, "orders", "x.py", "start_date", "X").after == 'BASE = {"start_date": X}'


def test_a_dag_argument_in_default_args_has_no_effect():
    source = 'DAG("orders", default_args={"catchup": False, "retries": 2})'

    assert argument_of(source, "orders", "catchup") is None
    assert is_misplaced(source, "orders", "catchup")
    assert not is_misplaced(source, "orders", "retries")
    assert change_argument(source, "orders", "x.py", "catchup", "False").after.endswith("}, catchup=False)")


@pytest.mark.parametrize("rebinding", ["N = 2", "for N in (1, 2): pass", "def f(N): pass"])
def test_a_variable_that_may_change_is_not_followed(rebinding):
    source = f'N = 1\n{rebinding}\nDAG("orders", max_active_runs=N)'

    assert argument_of(source, "orders", "max_active_runs") == Argument("N", 3)


@pytest.mark.parametrize(
    ("source", "file"),
    [
        (None, "x.py"),
        ("", "x.py"),
        ('DAG("orders", password=***)', "x.py"),
        ("x = " + "(" * 5000, "x.py"),
        ("\0", "x.py"),
        ('DAG("orders")', "bundle.zip/x.py"),
        ('DAG("other")', "x.py"),
        ('for name in NAMES:\n    DAG(f"{name}s")', "x.py"),
        ("def build(name):\n    return DAG(name)", "x.py"),
        ('build_dag("orders")', "x.py"),
        ('DAG("orders", **settings())', "x.py"),
        ('if A:\n    DAG("orders")\nelse:\n    DAG("orders")', "x.py"),
    ],
)
def test_without_one_plain_definition_only_the_line_is_given(source, file):
    change = change_argument(source, "orders", file, "catchup", "False")

    assert (change.line, change.before, change.after) == (None, "", "")
    assert change.advice == "set catchup=False where the DAG is defined"


def test_a_generated_dags_arguments_can_still_be_read():
    source = 'for t in TABLES:\n    DAG(f"load_{t}", start_date=now())\n    DAG(f"test_{t}", start_date=X)'

    assert argument_of(source, "load_orders", "start_date") == Argument("now()", 2)


def test_the_source_is_never_run(tmp_path):
    source = f'open({str(tmp_path / "ran")!r}, "w")\nDAG("orders", tags=open({str(tmp_path / "ran")!r}, "w"))'

    assert ast.parse(argument_of(source, "orders", "tags").text)
    assert not list(tmp_path.iterdir())
