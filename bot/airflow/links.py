"""Builds and parses links to Airflow's web interface."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from bot.airflow import UNMAPPED

_API_PATH = re.compile(r"/api(/v[12])?$", re.IGNORECASE)
_PAGE_PATH = re.compile(r"/(home|login|auth/login|dags(/.*)?)$", re.IGNORECASE)
_DAG_PATH = re.compile(
    r"/dags/(?P<dag_id>[^/]+)"
    r"(?:/(?:runs|dagRuns)/(?P<run_id>[^/]+))?"
    r"(?:/(?:tasks|taskInstances)/(?!group/)(?P<task_id>[^/]+)(?:/mapped/(?P<map_index>\d+))?)?"
)


def base_url(url: str) -> str:
    """The root of an Airflow, given that, its API or one of its pages. A path prefix is kept."""
    parts = urlsplit(url.strip())
    path = _API_PATH.sub("", _PAGE_PATH.sub("", parts.path.rstrip("/")))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


class Links:
    """Until `major` is known, links take Airflow 3's form."""

    def __init__(self, url: str, major: int | None = None) -> None:
        self.base_url = base_url(url)
        self.major = major

    def home(self) -> str:
        return f"{self.base_url}/"

    def dag(self, dag_id: str) -> str:
        return self._grid(dag_id) if self.major == 2 else self._page("dags", dag_id)

    def run(self, dag_id: str, run_id: str) -> str:
        if self.major == 2:
            return self._grid(dag_id, dag_run_id=run_id)
        return self._page("dags", dag_id, "runs", run_id)

    def task(
        self, dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED, try_number: int | None = None
    ) -> str:
        is_mapped = map_index != UNMAPPED
        if self.major == 2:
            index = {"map_index": str(map_index)} if is_mapped else {}
            return self._grid(dag_id, dag_run_id=run_id, task_id=task_id, **index, tab="logs")
        mapped = ("mapped", str(map_index)) if is_mapped else ()
        page = self._page("dags", dag_id, "runs", run_id, "tasks", task_id, *mapped)
        return f"{page}?try_number={try_number}" if try_number else page

    def required_action(self, dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> str:
        """Where a person answers a task's question, from 3.1."""
        return f"{self.task(dag_id, run_id, task_id, map_index)}/required_actions"

    def import_errors(self) -> str:
        """No version has a page for one error. The list of DAGs shows them all."""
        return self._page("home" if self.major == 2 else "dags")

    def pools(self) -> str:
        return f"{self.base_url}/pool/list/" if self.major == 2 else self._page("pools")

    def _page(self, *segments: str) -> str:
        return "/".join((self.base_url, *(quote(segment, safe="") for segment in segments)))

    def _grid(self, dag_id: str, **selection: str) -> str:
        page = self._page("dags", dag_id, "grid")
        return f"{page}?{urlencode(selection)}" if selection else page


@dataclass(frozen=True)
class PastedLink:
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = UNMAPPED


def parse_link(url: str) -> PastedLink | None:
    """The DAG, run and task that a link to Airflow 2 or 3 names, or None if it names no DAG."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https"):
        return None
    # A run id has a plus sign in its time zone and never a space, so a bare plus stays one.
    found = dict(parse_qsl(parts.query.replace("&amp;", "&").replace("+", "%2B")))
    if in_path := _DAG_PATH.search(parts.path):
        found |= {name: unquote(value) for name, value in in_path.groupdict().items() if value}
    if "dag_id" not in found:
        return None
    index = found.get("map_index", "")
    return PastedLink(
        found["dag_id"],
        found.get("run_id") or found.get("dag_run_id"),
        found.get("task_id"),
        int(index) if re.fullmatch(r"[0-9]{1,9}", index) else UNMAPPED,
    )


def short_commit(commit: str) -> str:
    """A bundle's version need not be a SHA."""
    return commit[:7] if len(commit) in (40, 64) else commit[:40]


def compare_url(bundle_url: str, old: str, new: str) -> str | None:
    """GitHub's, GitLab's or Bitbucket's page of the changes, from its page of any one commit."""
    found = re.fullmatch(r"(.+?)/(tree|src)/[0-9a-f]{7,64}(?:/.*)?", bundle_url)
    if not found or not (old + new).isalnum():
        return None
    return (
        f"{found[1]}/compare/{old}...{new}"
        if found[2] == "tree"
        else f"{found[1]}/branches/compare/{new}%0D{old}"
    )
