"""A dbt project with a broken model and a failing test, run through Cosmos and through Bash."""

import os
import sys
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from cosmos import DbtRunLocalOperator, DbtTestLocalOperator, ProfileConfig

PROJECT = Path(os.environ["SHOP_PROJECT"])
DBT = Path(sys.executable).with_name("dbt")


def database(name):
    """DuckDB allows one writer, so each DAG has its own file."""
    return {"env": {"SHOP_DATABASE": str(PROJECT.parent / f"{name}.duckdb")}, "append_env": True}


def cosmos(operator, task_id, model, name):
    profile = ProfileConfig("shop", "test", profiles_yml_filepath=PROJECT / "profiles.yml")
    return operator(
        task_id=task_id,
        models=model,
        project_dir=str(PROJECT),
        profile_config=profile,
        dbt_executable_path=str(DBT),
        install_deps=False,
        emit_datasets=False,
        **database(name),
    )


with DAG("dbt_broken_model", schedule=None):
    cosmos(DbtRunLocalOperator, "revenue_run", "+revenue", "model")

with DAG("dbt_failed_test", schedule=None):
    orders = cosmos(DbtRunLocalOperator, "orders_run", "orders", "test")
    orders >> cosmos(DbtTestLocalOperator, "orders_test", "orders", "test")

with DAG("dbt_in_bash", schedule=None):
    BashOperator(task_id="run", bash_command=f"{DBT} run", cwd=str(PROJECT), **database("bash"))
