"""Starts a part of the demo's Airflow again when it dies, and says so."""

import asyncio
from collections import Counter
from collections.abc import Callable

from bot.demo.airflow.sandbox import Sandbox

MOST_RESTARTS = 5
LOOK_SECONDS = 2


class Keeper:
    def __init__(self, sandbox: Sandbox, report: Callable[[str], None]) -> None:
        self._sandbox = sandbox
        self._report = report
        self._deaths: Counter[str] = Counter()

    async def run(self) -> None:
        while True:
            self.look()
            await asyncio.sleep(LOOK_SECONDS)

    def look(self) -> None:
        for name, code in self._sandbox.exited().items():
            self._deaths[name] += 1
            if self._deaths[name] <= MOST_RESTARTS:
                self._sandbox.restart(name)
                outcome = "It has been started again."
            else:
                self._sandbox.stop(name)
                outcome = "It keeps dying, so it stays stopped. Start the demo again."
            self._report(
                f"Airflow's {name} process exited with code {code}. {outcome} "
                f"Its log is {self._sandbox.log(name)}."
            )
