"""Adds up the day's orders. It works until a deploy renames a column that the shop still sends."""

from airflow_compat import DAG, START, task

with DAG("order_totals", schedule="@daily", start_date=START, catchup=False, tags=["shop"]):

    @task
    def add_up():
        rows = [{"order": 1001, "amount_eur": 120}, {"order": 1002, "amount_eur": 80}]
        total = sum(row["amount_eur"] for row in rows)
        print(f"Today's orders come to {total} EUR")

    add_up()
