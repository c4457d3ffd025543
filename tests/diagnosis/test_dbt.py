"""The SQL that Cosmos keeps is shown beside dbt's error."""

import pytest

from bot.airflow.queries import GetCompiledSql
from bot.evidence.query import Unreadable
from tests.diagnosis.scenery import Scenery
from tests.support.log_scripts import airflow_2

BROKEN = airflow_2("""
| 04:00:05  Database Error in model revenue (models/revenue.sql)
|   column "net_amount" does not exist
BASH 1
""")
COLUMNS = "".join(f"    column_{number},\n" for number in range(40))
SQL = (
    "-- target/compiled/shop/models/net_revenue.sql\nselect net_amount from elsewhere\n\n"
    f"-- target/compiled/shop/models/revenue.sql\nselect\n{COLUMNS}    sum(net_amount)\nfrom orders"
)


def failed(operator="DbtRunLocalOperator"):
    airflow = Scenery()
    task = airflow.add_failure("shop", BROKEN, operator=operator)
    airflow.compiled_sql["shop", task.run_id, task.task_id, -1] = SQL
    return airflow


async def test_the_faulty_part_of_the_models_own_sql_is_shown():
    excerpt = (await failed().first("shop")).excerpt
    assert excerpt.startswith(
        'column "net_amount" does not exist\n-- target/compiled/shop/models/revenue.sql'
    )
    assert excerpt.endswith("    sum(net_amount)\nfrom orders")


async def test_it_costs_one_request_and_no_wave_and_other_operators_nothing():
    cosmos, bash = failed(), failed("BashOperator")
    await cosmos.why("shop")
    await bash.why("shop")
    assert (cosmos.count(GetCompiledSql), bash.count(GetCompiledSql)) == (1, 0)
    assert cosmos.waves == bash.waves


@pytest.mark.parametrize("answer", ["", Unreadable("forbidden")])
async def test_without_the_sql_the_error_is_shown(answer):
    airflow = failed()
    airflow.canned[GetCompiledSql] = answer
    assert (await airflow.first("shop")).excerpt == 'column "net_amount" does not exist'
