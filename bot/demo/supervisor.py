"""Restarts a component of the demo's Airflow when it exits, and reports it."""

import asyncio
from collections import Counter
from collections.abc import Callable

from bot.demo.airflow.sandbox import Sandbox

MOST_RESTARTS = 5
CHECK_SECONDS = 2


class Supervisor:
    def __init__(self, sandbox: Sandbox, report: Callable[[str], None]) -> None:
        self._sandbox = sandbox
        self._report = report
        self._exits: Counter[str] = Counter()

    async def run(self) -> None:
        while True:
            self.check()
            await asyncio.sleep(CHECK_SECONDS)

    def check(self) -> None:
        for name, code in self._sandbox.exited().items():
            self._exits[name] += 1
            if self._exits[name] <= MOST_RESTARTS:
                self._sandbox.restart(name)
                outcome = "It has been started again."
            else:
                self._sandbox.stop(name)
                outcome = "It keeps dying, so it stays stopped. Start the demo again."
            self._report(
                f"Airflow's {name} process exited with code {code}. {outcome} "
                f"Its log is {self._sandbox.log(name)}."
            )
