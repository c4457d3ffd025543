"""Checks one Airflow's connection, login and permissions, with reads and dry runs only."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from bot.airflow import queries
from bot.airflow.auth import rights
from bot.airflow.auth.permissions import FIXES, READS, ReadNeed
from bot.airflow.connection import Connection
from bot.airflow.queries import AirflowUnreachableError, LoginError
from bot.airflow.versions import Release
from bot.core.text import counted
from bot.evidence.query import Unreadable

_TOLERATED_CLOCK_SECONDS = 30


@dataclass(frozen=True)
class Check:
    ok: bool | None  # None: worth knowing, but the bot works
    label: str
    detail: str


async def check_connection(connection: Connection) -> list[Check]:
    """Stops at the first failure that would make every later check fail too."""
    checks: list[Check] = []
    try:
        async for check in _checks(connection):
            checks.append(check)
    except LoginError as error:
        checks.append(Check(False, "Login", str(error)))
    except AirflowUnreachableError as error:
        checks.append(Check(False, "Connection", str(error)))
    return checks


async def _checks(connection: Connection) -> AsyncIterator[Check]:
    release = await connection.api.release()
    yield Check(True, "Connection", f"Airflow {release.version} at {connection.api.errors.url}")
    login = connection.login.description
    dags = await connection.reader.read(queries.ListDags(limit=1))
    if isinstance(dags, Unreadable):
        advice = "Give it can_read on DAGs" if dags.reason == "forbidden" else "Check Airflow's own log"
        yield Check(False, "Login", f"{login}, DAGs cannot be listed: {dags.detail}. {advice}.")
        return
    if dags.total:
        yield Check(True, "Login", f"{login}, the bot sees {counted(dags.total, 'DAG')}")
    else:
        yield Check(None, "Login", f"{login}, the bot sees no DAG. If there are some, its role hides them.")
    yield await _health(connection)
    dag_id = dags.items[0].dag_id if dags.items else rights.NO_SUCH_ID
    for check in (
        *await _reads(connection, release, dag_id),
        *_fixes(await rights.probe(connection.api), release),
        *_clock(connection),
    ):
        yield check
    if release.lacks:
        yield Check(None, "Version", f"Airflow {release.version} has no API to {'; to '.join(release.lacks)}")


async def _health(connection: Connection) -> Check:
    components = await connection.reader.read(queries.GetHealth())
    if isinstance(components, Unreadable):
        return Check(None, "Health", f"a stopped scheduler cannot be recognised: {components.detail}")
    if down := [each.name for each in components if not each.healthy]:
        return Check(None, "Health", f"Airflow calls these unhealthy: {', '.join(down)}")
    return Check(True, "Health", ", ".join(each.name for each in components))


async def _reads(connection: Connection, release: Release, dag_id: str) -> list[Check]:
    answers = await asyncio.gather(*(connection.reader.read(need.probe(dag_id)) for need in READS))
    probed = {
        need.what: (need, answer)
        for need, answer in zip(READS, answers, strict=True)
        if not (isinstance(answer, Unreadable) and answer.reason == "unsupported")
    }
    # Airflow checks the permission first, so "not found" proves it.
    faults = {
        need.what: _unreadable(need, answer, release)
        for need, answer in probed.values()
        if isinstance(answer, Unreadable) and answer.reason != "missing"
    }
    readable = ["DAGs", *(what for what in probed if what not in faults)]
    return [Check(True, "Reads", ", ".join(readable)), *faults.values()]


def _unreadable(need: ReadNeed, answer: Unreadable, release: Release) -> Check:
    ok = False if need.is_essential else None
    if answer.reason != "forbidden":
        return Check(ok, f"Could not test {need.what}", answer.detail)
    return Check(
        ok, f"Cannot read {need.what}", f"{need.cost}. Add can_read on {need.resources[release.major]}."
    )


def _fixes(verdicts: rights.Verdicts, release: Release) -> Iterator[Check]:
    is_read_only = rights.is_read_only(verdicts)
    exists = {"backfill": release.capabilities.backfills, "reparse": release.capabilities.reparse}
    allowed: list[str] = []
    untested: defaultdict[str, list[str]] = defaultdict(list)
    denied: defaultdict[str, list[str]] = defaultdict(list)
    for right, need in FIXES.items():
        if not exists.get(right, True):
            continue
        if verdicts[right] == "allowed":
            allowed.append(need.fixes)
        else:
            (denied if verdicts[right] == "denied" else untested)[need.permissions].append(need.fixes)
    if allowed:
        yield Check(True, "Fixes", f"dry runs allow {', '.join(allowed)}")
    for permissions, fixes in denied.items():
        detail = f"offered only where the role has them for that one DAG. For all, add {permissions}."
        yield Check(None, f"No right to {', '.join(fixes)}", detail)
    if untested:
        needs = "; ".join(f"{', '.join(fixes)} ({permissions})" for permissions, fixes in untested.items())
        offered = (
            "not offered to a login that fails every dry run" if is_read_only else "offered all the same"
        )
        yield Check(None, "Untested", f"{needs}. They have no dry run, and are {offered}.")


def _clock(connection: Connection) -> Iterator[Check]:
    offset = connection.api.stats.clock_offset
    if abs(offset) > _TOLERATED_CLOCK_SECONDS:
        side = "ahead of" if offset > 0 else "behind"
        detail = f"Airflow's is {abs(offset):.0f} s {side} this machine's. Diagnoses go by Airflow's."
        yield Check(None, "Clock", detail)
