"""An MWAA environment's log groups in CloudWatch, read with the login that reaches its Airflow."""

import asyncio
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from bot.airflow.auth.hosted import MwaaLogin
from bot.component_logs.search import Component, Found, Line, NoAccessError, Search
from bot.core.errors import UserError
from bot.core.threads import ThreadPool
from bot.evidence.budget import Budget

MOST_PAGES = 3
_GROUPS: dict[Component, str] = {
    "scheduler": "Scheduler",
    "worker": "Worker",
    "dag-processor": "DAGProcessing",
}


class CloudWatch:
    def __init__(self, login: MwaaLogin, budget: Budget) -> None:
        self._prefix = f"airflow-{login.settings.mwaa_environment}-"
        self.name = f"the log groups {self._prefix}*"
        self._login = login
        self._budget = budget
        self._threads = ThreadPool(4)

    async def search(self, search: Search) -> Found:
        groups = [self._prefix + _GROUPS[each] for each in search.components]
        results = await asyncio.gather(*(self._search_group(group, search) for group in groups))
        if not (found := list(filter(None, results))):
            raise NoAccessError(f"there is no log group {groups[0]}: switch that log on in the environment")
        return Found(
            tuple(line for each in found for line in each.lines), all(each.is_whole for each in found)
        )

    async def close(self) -> None:
        pass

    async def _search_group(self, group: str, search: Search) -> Found | None:
        request = {
            "logGroupName": group,
            "startTime": round(search.since.timestamp() * 1000),
            "endTime": round(search.until.timestamp() * 1000),
            "filterPattern": " ".join(f'?"{word}"' for word in search.words),
        }
        lines: list[Line] = []
        for _ in range(MOST_PAGES):  # a page may be empty, and still not the last
            self._budget.spend_request()
            if (page := await self._threads.run(partial(self._page, request))) is None:
                return None
            self._budget.spend_bytes(sum(len(event["message"]) for event in page["events"]))
            lines.extend(map(_line, page["events"]))
            if "nextToken" not in page:
                return Found(tuple(lines))
            request["nextToken"] = page["nextToken"]
        return Found(tuple(lines), is_whole=False)

    def _page(self, request: dict[str, object]) -> Any:
        try:
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise UserError("its client is not installed: pip install 'dagmedic[mwaa]'") from None
        try:
            return self._client.filter_log_events(**request)
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if code == "ResourceNotFoundException":
                return None
            if code == "AccessDeniedException":
                raise NoAccessError(f"the bot's login lacks logs:FilterLogEvents on {self.name}") from None
            raise UserError(f"CloudWatch answered {code}") from None
        except BotoCoreError as error:
            raise UserError(f"CloudWatch cannot be reached ({type(error).__name__})") from None

    @cached_property
    def _client(self) -> Any:
        return self._login.client("logs")


def _line(event: Any) -> Line:
    when = datetime.fromtimestamp(event["timestamp"] / 1000, UTC)
    return Line(when, event["logStreamName"], event["message"])
