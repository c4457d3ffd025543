"""Runs the `dagmedic` command in a fork of a process that has imported its libraries, but none of its code.

That saves over a second for each command.
"""

import multiprocessing
import os
import sys
import time
from importlib.metadata import entry_points
from tempfile import NamedTemporaryFile

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *("aiohttp.web", "airflow_client.client", "alembic.command", "jinja2", "markdown_it", "pytest"),
        *("slack_bolt.async_app", "sqlalchemy.ext.asyncio", "structlog", "typer"),
    ]
)


def run_forked(arguments, environment):
    """The exit code, and the bytes of standard output and standard error."""
    with NamedTemporaryFile() as out, NamedTemporaryFile() as err:
        process = _forks.Process(target=_main, args=([*map(str, arguments)], environment, out.name, err.name))
        process.start()
        process.join()
        return process.exitcode, out.read(), err.read()


def _main(arguments, environment, *outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = ["dagmedic", *arguments]
    entry_points(group="console_scripts")["dagmedic"].load()()
