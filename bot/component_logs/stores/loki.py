"""Grafana Loki."""

import json
from datetime import UTC, datetime
from typing import Any

import re2

from bot.component_logs.search import Found, Line, Search
from bot.component_logs.stores.http import MOST_LINES, Http
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings

_ORIGIN = ("pod", "pod_name", "k8s_pod_name", "hostname", "host", "instance", "container", "filename")


class Loki:
    def __init__(self, settings: ComponentLogsSettings, budget: Budget) -> None:
        self.name = f"the streams {settings.query}"
        self._url = f"{str(settings.url).partition('/loki/api/')[0].rstrip('/')}/loki/api/v1/query_range"
        self._selector = settings.query
        self._headers = {"X-Scope-OrgID": settings.tenant} if settings.tenant else {}
        self._http = Http("Loki", budget, settings)

    async def search(self, search: Search) -> Found:
        words = "|".join(re2.escape(word).replace("\\ ", " ") for word in search.words)
        parameters = {
            "query": f"{self._selector} |~ {json.dumps(words)}",
            "start": _nanoseconds(search.since),
            "end": _nanoseconds(search.until),
            "limit": MOST_LINES,
            "direction": "backward",
        }
        right = "the right to query Loki"
        return await self._http.send(
            "GET", self._url, _found, right=right, params=parameters, headers=self._headers
        )

    async def close(self) -> None:
        await self._http.close()


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000) * 10**6


def _found(reply: Any) -> Found:
    lines = tuple(
        Line(datetime.fromtimestamp(int(when) / 1e9, UTC), _origin(stream["stream"]), text)
        for stream in reply["data"]["result"]
        for when, text, *_ in stream["values"]
    )
    return Found(lines, len(lines) < MOST_LINES)


def _origin(labels: dict[str, str]) -> str:
    return next((labels[name] for name in _ORIGIN if name in labels), "")
