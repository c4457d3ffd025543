"""A PostgreSQL that keeps its sockets open and answers nothing."""

import os
import signal
from contextlib import contextmanager

import sqlalchemy as sa

from bot.store import database
from bot.web import callbacks
from tests.support.bot import running_bot
from tests.support.stored import connected


@contextmanager
def frozen(url):
    """Stops the server first, so that it starts no process that the list lacks."""
    with connected(url) as connection:
        server = int(connection.scalar(sa.text("SELECT pg_read_file('postmaster.pid')")).split()[0])
        others = (
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        )
        os.kill(server, signal.SIGSTOP)
        pids = [server]
        try:
            for pid in connection.scalars(sa.text(others)).all():
                os.kill(pid, signal.SIGSTOP)
                pids.append(pid)
            yield
        finally:
            for pid in pids:
                os.kill(pid, signal.SIGCONT)


async def test_callbacks_and_commands_name_the_database_and_work_again_afterwards(
    tmp_path, airflow, postgres, monkeypatch
):
    url = postgres.create_database("frozen")
    async with running_bot(tmp_path, airflow.environment() | {"DAGMEDIC_DATABASE_URL": url}) as bot:
        run_id = airflow.fail("sales")
        with frozen(url), monkeypatch.context() as hurry:
            hurry.setattr(callbacks, "STORE_SECONDS", 0.2)
            hurry.setattr(database, "CONNECT_SECONDS", 1)
            status, answer = await bot.callback(dag_id="sales", run_id=run_id)
            reply = await bot.slack.on_call.ask("/airflow incidents", lambda message: message.ephemeral)
        assert (status, "database" in answer["error"]) == (503, True)
        assert "my database" in reply.text
        assert await bot.callback(dag_id="sales", run_id=run_id) == (202, {"stored": True})
