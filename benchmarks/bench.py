"""What every row is given, and what it gives back."""

import asyncio
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from bot.demo.chat import SlackStandIn
from tests.support.replica import CHECKOUT, Replica, bare_environment

if TYPE_CHECKING:
    from benchmarks.fleet import Fleet

MB = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Size:
    samples: int
    real_dags: int
    simulated_dags: tuple[int, int]
    old_runs: int
    mapped_tasks: int
    storm_failures: int
    storm_seconds: int
    log_megabytes: tuple[int, int]
    soak_seconds: int


FULL = Size(
    samples=7,
    real_dags=500,
    simulated_dags=(500, 5000),
    old_runs=1_000_000,
    mapped_tasks=10_000,
    storm_failures=1000,
    storm_seconds=60,
    log_megabytes=(50, 500),
    soak_seconds=150,
)
SMALL = Size(
    samples=2,
    real_dags=50,
    simulated_dags=(50, 500),
    old_runs=5000,
    mapped_tasks=1000,
    storm_failures=100,
    storm_seconds=6,
    log_megabytes=(5, 50),
    soak_seconds=15,
)


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Bench:
    size: Size
    folder: Path
    fleet: "Fleet | None"

    @asynccontextmanager
    async def serve(self, environment, **options):
        """A new `dagmedic serve` process on SQLite, with a Slack of its own."""
        folder = tempfile.mkdtemp(dir=self.folder)
        async with (
            SlackStandIn(deadline=30, patience=120) as slack,
            Replica(folder, slack, environment, **options) as bot,
        ):
            await bot.ready()
            await slack.connected()
            yield bot, slack

    async def run(self, *arguments, program=CHECKOUT[0], environment=None):
        """Times a command from its start to its end."""
        began = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            cwd=self.folder,
            env=bare_environment() | {"XDG_DATA_HOME": str(self.folder)} | (environment or {}),
            stdout=asyncio.subprocess.PIPE,
        )
        peak = asyncio.create_task(_peak_bytes(process))
        output, _ = await process.communicate()
        seconds = time.perf_counter() - began
        assert process.returncode == 0, f"{program} {' '.join(arguments)} failed"
        return Finished(output.decode(), seconds, await peak)


async def _peak_bytes(process):
    # Sampled, because the kernel's own peak for a child includes its parent's size at the fork.
    peak = 0
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while process.returncode is None:
            peak = max(peak, watched.memory_info().rss)
            await asyncio.sleep(0.02)
    return peak


async def paced(count, seconds):
    """Yields 0 to `count` - 1, evenly spread over `seconds`."""
    began = time.monotonic()
    for number in range(count):
        await asyncio.sleep(began + seconds * number / count - time.monotonic())
        yield number
