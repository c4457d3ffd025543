"""Reads who changed which connection, variable or pool from the event log. No value is kept."""

import re
from functools import partial

from bot.airflow.client.messages import Row
from bot.airflow.client.paging import Listing
from bot.airflow.events import PREFIXES, form_in
from bot.airflow.model import Edit, EditedKind
from bot.airflow.queries import ListEdits
from bot.airflow.rows import Mask
from bot.airflow.times import parse_time
from bot.airflow.versions import Release

_KINDS: tuple[EditedKind, ...] = ("connection", "variable", "pool")
# As the API, Airflow 2's pages and the command line name them.
_VERBS = {
    "created": ("post_{}", "{}.create", "cli_{}s_add"),
    "edited": ("patch_{}", "bulk_{}s", "{}.edit", "cli_{}s_set", "cli_{}_set", "cli_{}s_import"),
    "deleted": ("delete_{}", "{}.delete", "cli_{}s_delete", "cli_{}_delete"),
}
_EVENTS = {
    name.format(kind): (kind, verb) for kind in _KINDS for verb, names in _VERBS.items() for name in names
}
_NAME_FIELDS = ("connection_id", "conn_id", "key", "variable_key", "pool_name", "pool", "name")
_NAME_IN_COMMAND = re.compile(r"'(?:connections|variables|pools)', '(?:add|set|delete)', '(\w[^']*)'")


def listing(query: ListEdits, release: Release, mask: Mask) -> Listing[Edit]:
    release.require(release.since(2, 9), "cannot select events by name")
    names: object = tuple(name for name in _EVENTS if "." not in name)
    if release.major == 2:
        names = ",".join(
            prefix + name for name in _EVENTS for prefix in (("",) if name.startswith("cli_") else PREFIXES)
        )
    filters = {"included_events": names, "after": query.since, "order_by": "-event_log_id"}
    return Listing("event_logs", partial(_edit, mask=mask), "/eventLogs", filters)


def _edit(row: Row, mask: Mask) -> Edit | None:
    event = row["event"].removeprefix("api.").removeprefix("ui.")
    kind, verb = _EVENTS[event]
    names = _names(form_in(row.get("extra") or ""))
    if not names and "." in event and verb != "deleted":
        return None  # Airflow 2 also logs the opening of a form
    owner = row.get("owner")
    return Edit(
        kind=kind,
        names=tuple(map(mask, names)),
        verb=verb,
        when=parse_time(row["when"]),
        owner=mask(owner) if owner else None,
    )


def _names(form: Row) -> list[str]:
    """A bulk request lists objects, or bare names to delete. The form is whatever its sender typed."""
    if "full_command" in form:
        return _NAME_IN_COMMAND.findall(str(form["full_command"]))[:1]
    entities = [each for action in _list_in(form, "actions") for each in _list_in(action, "entities")]
    names = (
        next(filter(None, map(each.get, _NAME_FIELDS)), None) if isinstance(each, dict) else each
        for each in entities or [form]
    )
    return [name for name in names if isinstance(name, str)]


def _list_in(form: object, key: str) -> list[object]:
    value = form.get(key) if isinstance(form, dict) else None
    return value if isinstance(value, list) else []
