"""A Composer environment's logs in Cloud Logging, read with the login that reaches its Airflow."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

from bot.airflow.auth.hosted import ComposerLogin
from bot.component_logs.search import Component, Found, Line, NoAccessError, Search
from bot.component_logs.stores.http import Http
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings

GOOGLE = "https://{service}.googleapis.com"
MOST_PAGES = 3
_LOGS: dict[Component, str] = {
    "scheduler": "airflow-scheduler",
    "worker": "airflow-worker",
    "dag-processor": "dag-processor-manager",
}


class CloudLogging:
    name = "the environment's logs in Cloud Logging"

    def __init__(
        self, settings: ComponentLogsSettings, login: ComposerLogin, budget: Budget, address: str = GOOGLE
    ) -> None:
        self._project = settings.project
        self._login = login
        self._address = address
        self._http = Http("Google Cloud", budget, settings)
        self._headers: Mapping[str, str] = {}
        self._expires = 0.0
        self._environment: tuple[str, str] | None = None

    async def search(self, search: Search) -> Found:
        await self._sign_in()
        location, environment = self._environment = self._environment or await self._find_environment()
        conditions = (
            'resource.type="cloud_composer_environment"',
            f"resource.labels.location={json.dumps(location)}",
            f"resource.labels.environment_name={json.dumps(environment)}",
            _any_of(f'log_id("{_LOGS[each]}")' for each in search.components),
            "NOT labels.workflow:*",  # a worker's log holds its tasks' logs too
            f'timestamp>="{search.since.isoformat()}"',
            f'timestamp<="{search.until.isoformat()}"',
            _any_of(f"textPayload:{json.dumps(word)}" for word in search.words),
        )
        body = {
            "resourceNames": [f"projects/{self._project}"],
            "filter": " AND ".join(conditions),
            "orderBy": "timestamp desc",
            "pageSize": 1000,
        }
        url, lines = f"{self._address.format(service='logging')}/v2/entries:list", []
        for _ in range(MOST_PAGES):  # a page may be empty, and still not the last
            page, token = await self._http.send(
                "POST", url, _page, right="roles/logging.viewer", json=body, headers=self._headers
            )
            lines.extend(page)
            if not token:
                break
            body["pageToken"] = token
        return Found(tuple(lines), is_whole=not token)

    async def close(self) -> None:
        await self._http.close()

    async def _sign_in(self) -> None:
        if time.monotonic() >= self._expires:
            credential, project = await self._login.token_and_project()
            self._headers, self._expires = credential.headers, time.monotonic() + credential.ttl_seconds
            self._project = self._project or project

    async def _find_environment(self) -> tuple[str, str]:
        """Its location and name. Airflow's address shows the location, and Composer knows the name."""
        host = urlsplit(self._login.settings.url).hostname or ""
        region = re.search(r"-dot-([a-z0-9-]+)\.composer\.", host)
        if not region:
            raise NoAccessError("the deployment's url does not show Composer's region")
        if not self._project:
            raise NoAccessError("the Google login names no project: set component_logs.project")
        parent = f"projects/{quote(self._project, safe=':')}/locations/{region[1]}"
        names = await self._http.send(
            "GET",
            f"{self._address.format(service='composer')}/v1/{parent}/environments",
            _names_by_host,
            right=f"roles/composer.user in the project {self._project}",
            params={"pageSize": 1000},
            headers=self._headers,
        )
        if host not in names:
            raise NoAccessError(f"the environment is not in {parent}: set component_logs.project")
        return region[1], names[host]


def _any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions)})"


def _names_by_host(reply: Any) -> dict[str | None, str]:
    return {
        urlsplit(each.get("config", {}).get(key, "")).hostname: each["name"].rpartition("/")[2]
        for each in reply.get("environments", ())
        for key in ("airflowUri", "airflowByoidUri")
    }


def _page(reply: Any) -> tuple[list[Line], str | None]:
    return list(map(_line, reply.get("entries", ()))), reply.get("nextPageToken")


def _line(entry: Any) -> Line:
    origin = entry.get("labels", {}).get("worker_id", "")
    return Line(datetime.fromisoformat(entry["timestamp"]), origin, entry["textPayload"])
