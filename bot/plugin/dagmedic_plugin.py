"""Tells dagmedic when an Airflow task or run has failed. For Airflow 2.7 and later; needs nothing installed.

Save this as dagmedic_plugin.py in the plugins folder, give every Airflow component these variables,
and restart them:

    DAGMEDIC_CALLBACK_URL     where the bot listens, such as https://dagmedic.example.com
    DAGMEDIC_CALLBACK_TOKEN   the same token that the bot has
    DAGMEDIC_DEPLOYMENT       this Airflow's name in dagmedic.toml, if the bot watches several

That covers every DAG. Where plugins are not allowed, save it beside the DAGs and use the callback:

    from dagmedic_plugin import notify_dagmedic

    DAG(..., on_failure_callback=notify_dagmedic, default_args={"on_failure_callback": notify_dagmedic})

Only ids are sent. A lost message is not repeated, because the bot also polls Airflow.
"""

from __future__ import annotations

import json
import logging
import os
import sys
import threading
import time
import traceback
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin

ROUTE = "/callbacks/airflow"
MAX_WAIT_SECONDS = 0.8  # for all of a process's messages together, with room to stay under a second
REQUEST_TIMEOUT_SECONDS = 10
MAX_IN_FLIGHT = 32
SETTING_TO_CHECK = {400: "DAGMEDIC_DEPLOYMENT", 401: "DAGMEDIC_CALLBACK_TOKEN"}

# A process that runs one task or parses one file exits abruptly, taking unsent messages with it, so it
# waits a moment. Every other process, the scheduler above all, lives on and never waits.
SHORT_LIVED_CALLERS = {
    "airflow.cli.commands.task_command",
    "airflow.dag_processing.processor",
    "airflow.sdk.execution_time.task_runner",
}

log = logging.getLogger("dagmedic_plugin")


def notify_dagmedic(context: Any) -> None:
    """An `on_failure_callback` for a task or a DAG."""
    # Only a DAG's callback has a reason, and its `ti` need not be the task at fault.
    _report(lambda: _run_ids(context["dag_run"]) if "reason" in context else _task_ids(context["ti"]))


# The hooks name only the arguments that every version of Airflow passes.
@hookimpl  # type: ignore[untyped-decorator]
def on_task_instance_failed(task_instance: Any) -> None:
    _report(lambda: None if _will_retry(task_instance) else _task_ids(task_instance))


@hookimpl  # type: ignore[untyped-decorator]
def on_dag_run_failed(dag_run: Any) -> None:
    _report(lambda: _run_ids(dag_run))


class DagmedicPlugin(AirflowPlugin):  # type: ignore[misc]
    name = "dagmedic"
    listeners = [sys.modules[__name__]]  # noqa: RUF012


def _will_retry(task_instance: Any) -> bool:
    state = getattr(task_instance, "state", None)
    if state in ("failed", "up_for_retry"):
        return bool(state == "up_for_retry")
    # Older versions call the listener before they decide.
    return bool(task_instance.try_number <= task_instance.max_tries)


def _run_ids(source: Any) -> dict[str, Any]:
    return {"dag_id": source.dag_id, "run_id": source.run_id}


def _task_ids(task_instance: Any) -> dict[str, Any]:
    map_index = task_instance.map_index
    return {
        **_run_ids(task_instance),
        "task_id": task_instance.task_id,
        "map_index": -1 if map_index is None else map_index,
        # Before 2.10, `try_number` names the next try as soon as this one has ended.
        "try_number": vars(task_instance).get("_try_number", task_instance.try_number),
    }


def _report(read_ids: Callable[[], dict[str, Any] | None]) -> None:
    try:
        if ids := read_ids():
            _sender().send(_request(ids))
    except Exception as error:  # noqa: BLE001 - nothing here may fail a task or stop the scheduler
        _warn(error)


class _PluginError(Exception):
    """Its text holds no secret, so it can be logged."""


def _request(ids: dict[str, Any]) -> urllib.request.Request:
    url, token, deployment = (
        os.environ.get(f"DAGMEDIC_{name}", "").strip()
        for name in ("CALLBACK_URL", "CALLBACK_TOKEN", "DEPLOYMENT")
    )
    if not url.lower().startswith(("http://", "https://")):
        raise _PluginError("set DAGMEDIC_CALLBACK_URL to the bot's address, starting http:// or https://")
    if not (token and token.isascii() and token.isprintable()):
        raise _PluginError("set DAGMEDIC_CALLBACK_TOKEN to the bot's token, on one line and in ASCII")
    url = url.rstrip("/")
    return urllib.request.Request(
        url if url.endswith(ROUTE) else url + ROUTE,
        data=json.dumps({**ids, "deployment": deployment} if deployment else ids).encode(),
        headers={
            "Content-Type": "application/json",
            "Authorization": f"Bearer {token}",
            "User-Agent": "dagmedic-plugin",
        },
    )


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the message and could hand the token to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class _Sender:
    """Sends from threads, because no socket timeout bounds a name lookup or a reply that trickles in."""

    def __init__(self) -> None:
        self._slots = threading.Semaphore(MAX_IN_FLIGHT)
        self._wait_left = MAX_WAIT_SECONDS

    def send(self, request: urllib.request.Request) -> None:
        if not self._slots.acquire(blocking=False):
            raise _PluginError(f"the bot has yet to answer {MAX_IN_FLIGHT} earlier messages")
        thread = threading.Thread(target=self._post, args=(request,), name="dagmedic", daemon=True)
        thread.start()
        if self._wait_left > 0 and _process_is_short_lived():
            started = time.monotonic()
            thread.join(self._wait_left)
            self._wait_left -= time.monotonic() - started
            if thread.is_alive():
                raise _PluginError("the bot is slow to answer")

    def _post(self, request: urllib.request.Request) -> None:
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=REQUEST_TIMEOUT_SECONDS).close()
        except Exception as error:  # noqa: BLE001 - a traceback in a task's log would pass for its cause
            _warn(error)
        finally:
            self._slots.release()


def _sender() -> _Sender:
    """One per process. It is kept outside this module, which Airflow and a DAG may each load a copy of."""
    senders: dict[int, _Sender] = vars(sys).setdefault("_dagmedic_couriers", {})
    return senders.setdefault(os.getpid(), _Sender())


def _process_is_short_lived() -> bool:
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe()))
    return not SHORT_LIVED_CALLERS.isdisjoint(callers)


def _warn(error: Exception) -> None:
    if isinstance(error, _PluginError):
        reason = str(error)
    elif isinstance(error, urllib.error.HTTPError):
        what = SETTING_TO_CHECK.get(error.code, "the bot" if error.code >= 500 else "DAGMEDIC_CALLBACK_URL")
        reason = f"the bot answered {error.code}; check {what}"
    elif isinstance(error, OSError):
        reason = f"the bot is out of reach ({getattr(error, 'reason', error)})"
    else:
        reason = type(error).__name__  # its text could quote the token
    log.warning("dagmedic may not have heard of this failure: %s", reason)
