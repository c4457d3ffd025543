"""A DAG's own time zone. The API gives the server's for every DAG, so it is read from the source."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import time
from zoneinfo import ZoneInfo

from croniter import croniter

from bot.airflow.model import Dag, DagDetails

_QUOTED_ZONE = re.compile(r"""["']([A-Z][A-Za-z]+(?:/[A-Z][\w+-]*){1,2}|CET|EET|WET)["']""")
_MOST_CANDIDATES = 20


def may_have_own_zone(dag: Dag, details: DagDetails) -> bool:
    return dag.schedule.kind == "cron" or bool(details.start_date and details.start_date.time() != time())


def own_zone(source: str, dag: Dag, details: DagDetails) -> str:
    """Picks a zone named in the source that agrees with the next run or the start date."""

    def support(zone: ZoneInfo) -> tuple[bool, bool]:
        start = details.start_date
        return _is_on_schedule(dag, zone), bool(start and start.astimezone(zone).time() == time())

    named = list(dict.fromkeys(_QUOTED_ZONE.findall(source)))[:_MOST_CANDIDATES]
    # On a tie the first wins, so that London in winter is not taken for UTC.
    best = max(_zones([*named, details.timezone]), key=support, default=None)
    return best.key if best and any(support(best)) else details.timezone


def _is_on_schedule(dag: Dag, zone: ZoneInfo) -> bool:
    due, cron = dag.next_run.run_after, dag.schedule.cron
    return bool(due and cron and croniter.match(cron, due.astimezone(zone).replace(tzinfo=None)))


def _zones(names: list[str]) -> Iterator[ZoneInfo]:
    for name in names:
        with suppress(KeyError, ValueError, OSError):
            yield ZoneInfo(name)
