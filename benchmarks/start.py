"""The median time of the whole command, with its bytecode compiled as an install leaves it, after one run
that warms the disk cache."""

import compileall
import sys
from statistics import median

import bot
from benchmarks.bench import Figure
from benchmarks.logs import write_log

AIRFLOW = "none"
# Typer loads pydantic as soon as it converts an argument.
LIBRARIES = "import jinja2, markdown_it, pydantic, rich.console, typer, yaml; pydantic.TypeAdapter(str)"


async def measure(bench):
    compileall.compile_dir(bot.__path__[0], quiet=1)
    log = write_log(bench.folder / "task.log", "Airflow 2 text", 0)
    help_ = await _median_seconds(bench, "--help")
    explain = await _median_seconds(bench, "explain", str(log))
    floor = await _median_seconds(bench, "-c", LIBRARIES, program=sys.executable)
    return [
        Figure("`dagmedic --help`", f"{help_:.2f} s", "under 0.5 s", help_ < 0.5),
        Figure(
            "`explain` on a 2 kB log",
            f"{explain:.2f} s, {explain / help_:.1f}× `--help`",
            "at most 2×",
            explain <= 2 * help_,
        ),
        Figure("Only importing the libraries of `explain`", f"{floor:.2f} s"),
    ]


async def _median_seconds(bench, *arguments, **options):
    runs = [await bench.run(*arguments, **options) for _ in range(bench.size.samples + 1)]
    return median(run.seconds for run in runs[1:])
