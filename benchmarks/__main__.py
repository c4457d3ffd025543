"""Runs the benchmarks and prints their figures and methods as Markdown. Progress goes to standard error."""

import argparse
import asyncio
import os
import platform
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psutil

from benchmarks import (
    callback,
    changes,
    commands,
    explain,
    flood,
    mapped,
    memory,
    old_runs,
    poll,
    preview,
    sources,
    start,
    status,
    storm,
    why,
)
from benchmarks.bench import FULL, SMALL, Bench, Figure
from benchmarks.fleet import real_fleet

# In this order, because the later ones leave many rows in Airflow's database.
ON_REAL_AIRFLOW = {"callback": callback, "why": why, "mapped": mapped, "old-runs": old_runs}
ON_THEIR_OWN = {
    "poll": poll,
    "storm": storm,
    "flood": flood,
    "preview": preview,
    "status": status,
    "commands": commands,
    "sources": sources,
    "memory": memory,
    "changes": changes,
    "explain": explain,
    "start": start,
}
ROWS = ON_REAL_AIRFLOW | ON_THEIR_OWN
VERDICTS = {True: "yes", False: "**no**", None: ""}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all if none is named")
    parser.add_argument("--small", action="store_true", help="only check that the rows run")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}. Choose from: {', '.join(ROWS)}")
    heading = _machine() + (" **Small sizes: these are not figures to quote.**" if arguments.small else "")
    results = _run(arguments.rows or list(ROWS), SMALL if arguments.small else FULL)
    print(heading, _table(results), _methods(results), sep="\n\n")
    return any(figure.met is False for figures in results.values() for figure in figures)


def _run(names, size):
    results = {}
    with ExitStack() as stack:
        if on_real := [name for name in ON_REAL_AIRFLOW if name in names]:
            fleet = stack.enter_context(real_fleet(size, _progress))
            results |= {name: _measure(name, size, fleet) for name in on_real}
    return results | {name: _measure(name, size) for name in ON_THEIR_OWN if name in names}


def _measure(name, size, fleet=None):
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="dagmedic-benchmark-") as folder:
        try:
            figures = asyncio.run(ROWS[name].measure(Bench(size, Path(folder), fleet)))
        except Exception:  # noqa: BLE001 - the other rows are still worth having
            traceback.print_exc()
            figures = [Figure("Did not finish", "see standard error", met=False)]
    _progress(f"{name} took {time.monotonic() - began:.0f} s")
    return figures


def _progress(line):
    print(f"… {line}", file=sys.stderr, flush=True)


def _machine():
    return (
        f"Measured on {datetime.now(UTC):%Y-%m-%d}: {os.cpu_count()} cores ({platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start. "
        "Slack is always the local stand-in."
    )


def _table(results):
    lines = ["| Row | Work | Measured | Target | Met | Airflow |", "|---|---|---|---|---|---|"]
    for name, figures in results.items():
        for each in figures:
            cells = (
                f"`{name}`",
                each.work,
                each.measured,
                each.target,
                VERDICTS[each.met],
                ROWS[name].AIRFLOW,
            )
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _methods(results):
    return "\n".join(f"- `{name}`: {' '.join(ROWS[name].__doc__.split())}" for name in results)


sys.exit(main())
