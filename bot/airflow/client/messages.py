"""Requests to Airflow and its replies, as values."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote, urlencode

from urllib3 import HTTPHeaderDict

from bot.airflow.model import UNMAPPED

JSON = "application/json"
EVERY = "~"

Row = dict[str, Any]
Ending = Literal["whole", "too-large", "too-slow", "dropped"]
Reason = Literal["missing", "forbidden", "conflict", "invalid", "unsupported", "failed", "skipped"]

# What parsing raises when a reply lacks the shape that Airflow documents.
PARSE_ERRORS = (LookupError, TypeError, ValueError, AttributeError)


class RequestError(Exception):
    """One request failed, though Airflow is up and accepts the login. `detail` is a clause."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True)
class Stream:
    """Passes a successful reply through `reduce` as it arrives, so that it is never held whole."""

    reduce: Callable[[Iterable[bytes]], str]
    most_bytes: int
    seconds: float


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    params: Mapping[str, object] = field(default_factory=dict)
    body: Mapping[str, object] | None = field(default=None, repr=False)
    form: Mapping[str, str] | None = field(default=None, repr=False)
    accept: str = JSON
    stream: Stream | None = None

    @property
    def target(self) -> str:
        params = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in given(self.params).items()
        }
        return f"{self.path}?{urlencode(params, doseq=True, quote_via=quote)}" if params else self.path


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPHeaderDict = field(repr=False)
    text: str = field(repr=False)
    ending: Ending = "whole"

    @cached_property
    def json(self) -> Any:
        """None unless the reply is JSON."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_redirect(self) -> bool:
        return 300 <= self.status < 400

    @property
    def is_web_page(self) -> bool:
        return "html" in self.headers.get("Content-Type", "").lower()

    @property
    def is_api_error(self) -> bool:
        """Whether one of Airflow's endpoints wrote it, and not a proxy or the handler of unknown paths."""
        return isinstance(self.json, dict) and "detail" in self.json

    @property
    def detail(self) -> str:
        """Airflow's error message, not yet masked."""
        if not self.is_api_error:
            return ""
        match self.json["detail"] or self.json.get("title") or "":
            case [*faults]:
                return "; ".join(str(each.get("msg") if isinstance(each, dict) else each) for each in faults)
            case {"reason": reason} | reason:
                return str(reason)


def given(values: Mapping[str, object]) -> Row:
    """Drops unset values, and writes times in ISO 8601."""
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in values.items()
        if value is not None and value != ()
    }


def segment(name: str) -> str:
    """Quotes an id for a path. A slash is refused, because Airflow decodes it before routing."""
    if name in ("", ".", "..", EVERY) or "/" in name or not name.isprintable():
        raise RequestError("missing", "Airflow has nothing by that name")
    return quote(name, safe="")


def dag_path(dag_id: str | None) -> str:
    return f"/dags/{EVERY if dag_id is None else segment(dag_id)}"


def run_path(dag_id: str | None, run_id: str | None) -> str:
    return f"{dag_path(dag_id)}/dagRuns/{EVERY if run_id is None else segment(run_id)}"


def task_path(dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> str:
    path = f"{run_path(dag_id, run_id)}/taskInstances/{segment(task_id)}"
    return path if map_index == UNMAPPED else f"{path}/{map_index}"
