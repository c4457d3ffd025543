"""Uses the bot, and saves its databases and a recording: `python -m tests.store.releases.make`.

Run it once for each release, and never change what it saved for an earlier one.
"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.support.bot import running_bot
from tests.support.servers import running_postgres
from tests.support.simulated import SimulatedAirflow
from tests.support.terminal import dagmedic

FULL_DISK = "OSError: [Errno 28] No space left on device"


async def confirm(person, sent, values=None):
    await person.submit(await sent.modal(lambda modal: modal.submit_label), values)


async def work_a_shift(folder, url, recording):
    async with SimulatedAirflow() as airflow:
        settings = airflow.environment() | {"DAGMEDIC_DATABASE_URL": url, "DAGMEDIC_POLL_SECONDS": "1"}
        airflow.succeed("payroll")
        async with running_bot(folder, settings) as bot:
            slack, on_call = bot.slack, bot.slack.on_call
            await bot.callback(dag_id="sales", run_id=airflow.fail("sales", "monday"))
            alert = await slack.wait_for_message("sales")
            await confirm(on_call, await on_call.click(alert, "fix:retry"))
            await slack.wait_for_reply(alert, "It worked")
            await bot.callback(
                dag_id="stock", run_id=airflow.fail("stock", "monday", error="KeyError: 'sku'")
            )
            alert = await slack.wait_for_message("stock")
            await on_call.click(alert, "Acknowledge")
            await slack.wait_for_update(alert, "On-call")
            await slack.analyst.click(alert, "fix:retry")
            await confirm(on_call, await on_call.command("/airflow pause payroll waiting for the bank"))
            await slack.wait_for_message("waiting for the bank")
            await on_call.ask("/airflow mute tmp_* 30d scratch work", "tmp_")
            await on_call.ask("/airflow why stock", "KeyError")
            await bot.callback(dag_id="ledger", run_id=airflow.fail("ledger", "monday", error=FULL_DISK))
            sent = await on_call.choose(await slack.wait_for_message("ledger"), "more", "Resolve")
            await confirm(on_call, sent, {"note": "Emptied the scratch folder"})
            await on_call.ask("/airflow history ledger", "ledger")
            await dagmedic("why", "stock", "--record", recording, environment=settings)


def main():
    stem = Path(__file__).with_name(version("dagmedic"))
    recording = f"{stem}-recording.json"
    with tempfile.TemporaryDirectory() as folder, running_postgres() as postgres:
        asyncio.run(work_a_shift(folder, f"sqlite:///{folder}/dagmedic.db", recording))
        with closing(sqlite3.connect(f"{folder}/dagmedic.db")) as database:
            Path(f"{stem}-sqlite.sql").write_text("\n".join(database.iterdump()) + "\n")
        asyncio.run(work_a_shift(folder, postgres.create_database("dagmedic"), recording))
        Path(f"{stem}-postgresql.sql").write_text(postgres.dump("dagmedic"))


if __name__ == "__main__":
    main()
