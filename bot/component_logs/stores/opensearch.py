"""OpenSearch or Elasticsearch, with the field names of the usual log shippers."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from bot.component_logs.search import Found, Line, Search
from bot.component_logs.stores.http import MOST_LINES, Http
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings

_TEXT = ("message", "log", "event")
# A shipper on Kubernetes gives the node as the host, so the pod comes first.
_ORIGIN = ("kubernetes.pod_name", "kubernetes.pod.name", "host.name", "hostname", "host", "log.file.path")


class OpenSearch:
    def __init__(self, settings: ComponentLogsSettings, budget: Budget) -> None:
        self.name = f"the index {settings.index}"
        self._url = f"{str(settings.url).rstrip('/')}/{quote(str(settings.index), safe='*,')}/_search"
        self._only = [{"query_string": {"query": settings.query}}] if settings.query else []
        self._http = Http("OpenSearch", budget, settings)

    async def search(self, search: Search) -> Found:
        window = {"gte": search.since.isoformat(), "lte": search.until.isoformat()}
        phrases = [
            {"multi_match": {"query": word, "type": "phrase", "fields": _TEXT, "lenient": True}}
            for word in search.words
        ]
        filters = [{"range": {"@timestamp": window}}, {"bool": {"should": phrases}}, *self._only]
        body = {
            "query": {"bool": {"filter": filters}},
            "sort": [{"@timestamp": {"order": "desc", "unmapped_type": "date", "numeric_type": "date"}}],
            "size": MOST_LINES,
            "track_total_hits": False,
            "_source": [*_TEXT, *_ORIGIN, "ti_id"],
        }
        return await self._http.send("POST", self._url, _found, right=f"read on {self.name}", json=body)

    async def close(self) -> None:
        await self._http.close()


def _found(reply: Any) -> Found:
    hits = reply["hits"]["hits"]
    is_partial = reply["timed_out"] or reply["_shards"]["failed"]
    return Found(tuple(map(_line, hits)), len(hits) < MOST_LINES and not is_partial)


def _line(hit: Any) -> Line:
    record = hit["_source"]
    text = _first(record, _TEXT).rstrip()
    if ti_id := _first(record, ("ti_id",)):  # a shipper may have made a field of it
        text += f" ti_id={ti_id}"
    return Line(datetime.fromtimestamp(hit["sort"][0] / 1000, UTC), _first(record, _ORIGIN), text)


def _first(record: Any, names: tuple[str, ...]) -> str:
    for name in names:
        value = record
        for key in [name] if name in record else name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str):
            return value
    return ""
