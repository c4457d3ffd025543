"""What each release of Airflow can do."""

import re
from dataclasses import dataclass
from typing import Self

from bot.airflow.client.messages import RequestError
from bot.airflow.model import Capabilities, Server

API_PREFIX = {3: "/api/v2", 2: "/api/v1"}
OLDEST = (2, 6)  # the first that lists runs and tasks by when they changed


@dataclass(frozen=True)
class Release:
    version: str
    number: tuple[int, int]

    @classmethod
    def parse(cls, version: object) -> Self | None:
        """Hosted services add a suffix, as in 2.10.5+composer."""
        found = re.fullmatch(r"(\d{1,3})\.(\d{1,3})[\w.+-]{0,40}", str(version))
        return cls(found[0], (int(found[1]), int(found[2]))) if found else None

    @property
    def major(self) -> int:
        return min(self.number[0], 3)

    def since(self, major: int, minor: int = 0) -> bool:
        return self.number >= (major, minor)

    def require(self, capability: bool, why_not: str) -> None:
        if not capability:
            raise RequestError("unsupported", f"Airflow {self.version} {why_not}")

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            dependencies=self.since(2, 10),
            heartbeat_events=self.since(2, 10),
            dag_versions=self.since(3),
            backfills=self.since(3),
            reparse=self.since(2, 10),
            clear_map_index=self.since(3, 1),  # 3.0 takes an index, then widens it to the whole task
            clear_running_task=self.since(3, 1),  # on 3.0 it stays `restarting` for ever
            clear_on_latest=self.since(3, 1),
            required_actions=self.since(3, 1),
            trigger_data_interval=self.since(2, 9),
        )

    @property
    def lacks(self) -> tuple[str, ...]:
        """The bot's features that this release has no API for."""
        can = self.capabilities
        abilities = {
            "say why a task waits": can.dependencies,
            "confirm a zombie": can.heartbeat_events,
            "say which datasets have arrived": self.since(2, 9),
            "say who edited a connection": self.since(2, 9),
            "show a DAG's older code": can.dag_versions,
            "parse a file on request": can.reparse,
            "give a triggered run its data interval": can.trigger_data_interval,
            "retry one map index alone": can.clear_map_index,
            "restart a running task in one step": can.clear_running_task,
            "manage backfills": can.backfills,
        }
        return tuple(ability for ability, is_there in abilities.items() if not is_there)

    @property
    def server(self) -> Server:
        return Server(version=self.version, major=self.major, capabilities=self.capabilities)
