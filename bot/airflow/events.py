"""Reads the event log, translating Airflow 2's event names into Airflow 3's."""

import json
from functools import partial

from bot.airflow.client.messages import Row
from bot.airflow.client.paging import Listing
from bot.airflow.model import Event
from bot.airflow.queries import ListEvents
from bot.airflow.rows import Mask
from bot.airflow.times import parse_time
from bot.airflow.versions import Release

# From 2.9 on, the API's events have a prefix, which tells whether Airflow's own pages made the call.
PREFIXES = ("", "api.", "ui.")
_RENAMED = {
    "update_dag_run_state": "patch_dag_run",
    "dagrun_failed": "patch_dag_run",
    "dagrun_success": "patch_dag_run",
    "post_dag_run": "trigger_dag_run",
    "trigger": "trigger_dag_run",
    "clear": "post_clear_task_instances",
    "dagrun_clear": "clear_dag_run",
    "patch_mapped_task_instance": "patch_task_instance",
    "post_set_task_instances_state": "patch_task_instance",
}
# Buttons on Airflow 2's pages log the same names as tasks and the scheduler do, but with a form.
_RENAMED_WITH_A_FORM = {
    "failed": "patch_task_instance",
    "success": "patch_task_instance",
    "paused": "patch_dag",
}
_IMPLIED_BY_NAME = {
    "dagrun_failed": {"state": "failed"},
    "dagrun_success": {"state": "success"},
    "failed": {"new_state": "failed"},
    "success": {"new_state": "success"},
}


def listing(query: ListEvents, release: Release, mask: Mask) -> Listing[Event]:
    release.require(release.since(2, 9) or not query.run_id, "does not record the run of an event")
    filters: Row = {}
    if release.since(2, 8):
        filters |= {"dag_id": query.dag_id, "after": query.since}
    if release.since(2, 9):
        names = query.names if release.major == 3 else ",".join(_names_on_airflow_2(query.names)) or None
        filters |= {"run_id": query.run_id, "included_events": names}

    def is_wanted(event: Event) -> bool:
        return query.dag_id in (None, event.dag_id) and (not query.names or event.name in query.names)

    return Listing(
        "event_logs",
        partial(_event, release=release, mask=mask),
        "/eventLogs",
        {**filters, "order_by": "-event_log_id"},
        keep=is_wanted,
        ends_at=lambda event: query.since is not None and event.when < query.since,
    )


def _names_on_airflow_2(names: tuple[str, ...]) -> list[str]:
    older = [old for old, new in (_RENAMED | _RENAMED_WITH_A_FORM).items() if new in names]
    return [prefix + name for name in dict.fromkeys((*names, *older)) for prefix in PREFIXES]


def _event(row: Row, release: Release, mask: Mask) -> Event | None:
    """None for a dry run, which Airflow 2 logs like the real thing."""
    name, extra = row["event"], row.get("extra") or ""
    form = form_in(extra)
    if form.get("dry_run") is True or form.get("confirmed") == "false":
        return None
    if release.major == 2:
        name = name.removeprefix("api.").removeprefix("ui.")
        if form and name in _IMPLIED_BY_NAME:
            extra = json.dumps(form | _IMPLIED_BY_NAME[name])
        name = (_RENAMED | _RENAMED_WITH_A_FORM if form else _RENAMED).get(name, name)
    run_in_form = form.get("dag_run_id")
    return Event(
        event_id=row["event_log_id"],
        name=name,
        when=parse_time(row["when"]),
        dag_id=row.get("dag_id"),
        run_id=row.get("run_id") or (run_in_form if isinstance(run_in_form, str) else None),
        task_id=row.get("task_id"),
        map_index=row.get("map_index"),
        try_number=row.get("try_number"),
        owner=row.get("owner"),
        extra=mask(extra) if extra else "",
    )


def form_in(extra: str) -> Row:
    try:
        form = json.loads(extra)
    except ValueError:
        return {}
    return form if isinstance(form, dict) else {}
