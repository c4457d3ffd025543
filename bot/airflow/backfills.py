"""Airflow 3's backfills, as its API spells them."""

from bot.airflow.changes import Backfill, BackfillPlan
from bot.airflow.client.messages import Request, Row
from bot.airflow.times import moment, moment_in


def request(plan: BackfillPlan, *, dry_run: bool) -> Request:
    body = {
        "dag_id": plan.dag_id,
        "from_date": plan.first,
        "to_date": plan.last,
        "max_active_runs": plan.max_active_runs,
        "reprocess_behavior": plan.reprocess,
    }
    return Request("POST", "/backfills/dry_run" if dry_run else "/backfills", body=body)


def backfill(row: Row) -> Backfill:
    return Backfill(
        first=moment(row["from_date"]),
        last=moment(row["to_date"]),
        completed=moment_in(row, "completed_at"),
    )
