"""A real Airflow 3 on PostgreSQL, with generated DAGs."""

from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg import sql

from bot.demo.airflow import AIRFLOW_3
from tests.support.servers import running_airflow

DAGS = Path(__file__).with_name("dags")
DAGS_PER_FILE = 50
SETTINGS = {
    "core.dags_are_paused_at_creation": False,
    # Parsing competes for the cores that are being measured.
    "dag_processor.min_file_process_interval": 300,
    "dag_processor.dag_file_processor_timeout": 300,
    "dag_processor.stale_dag_threshold": 300,
}


class Fleet:
    def __init__(self, airflow):
        self.airflow = airflow
        self._unused = (f"failing_{number:02}" for number in range(26))

    def start_a_failure(self):
        """Triggers a DAG that has never run. Returns its id and the run's."""
        dag_id = next(self._unused)
        return dag_id, self.airflow.trigger(dag_id)

    def fail_after_a_success(self, count):
        """Gives DAGs that have never run a green run, then a failed one with another `conf`."""
        dag_ids = [next(self._unused) for _ in range(count)]
        for conf, state in (({"source": "old"}, "success"), ({"source": "new"}, "failed")):
            runs = [(dag_id, self.airflow.trigger(dag_id, conf=conf)) for dag_id in dag_ids]
            for run in runs:
                self.airflow.wait_for_run(*run, state)
        return runs

    def execute(self, statement, *values):
        with psycopg.connect(self.airflow.server.postgres.url("airflow"), autocommit=True) as database:
            database.execute("SET session_replication_role = replica")  # skips the foreign keys' checks
            database.execute(statement, values or None)

    def copy_rows(self, table, source, **changes):
        """Inserts copies of real rows. `source` follows FROM, and calls the real row `original`."""
        pairs = sql.SQL(", ").join(sql.SQL(f"'{name}', {value}") for name, value in changes.items())
        self.execute(
            sql.SQL(
                "INSERT INTO {} SELECT changed.* FROM {}, "
                "jsonb_populate_record(original, jsonb_build_object({})) AS changed"
            ).format(sql.Identifier(table), sql.SQL(source), pairs)
        )


@contextmanager
def real_fleet(size, progress):
    with running_airflow(AIRFLOW_3, settings=SETTINGS, progress=progress) as airflow:
        progress(f"Generating {size.real_dags} DAGs")
        names = [f"fleet_{number:02}" for number in range(size.real_dags // DAGS_PER_FILE)]
        for name in names:
            airflow.write_file(f"{name}.py", (DAGS / "fleet.py").read_text())
        airflow.write_file("failing.py", (DAGS / "failing.py").read_text())
        airflow.wait_for_dags("mapped", *(f"{name}_00" for name in names))
        yield Fleet(airflow)
