"""Reads a list in as few requests as the server allows, applying the filters that it lacks."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic

from bot.airflow.client.api import Api
from bot.airflow.client.messages import Request, Row, given
from bot.airflow.versions import Release
from bot.evidence.query import Item, Page

_MOST_FILTERED_OUT = 2000  # rows that may be read and filtered out for one list
_PAGES_AT_ONCE = 4
_USUAL_PAGE = 100
_ERROR_ID = "import_error_id"


@dataclass(frozen=True)
class Listing(Generic[Item]):
    """How to request and parse one list. `keep` filters its items, and `ends_at` stops at one."""

    key: str
    parse: Callable[[Row], Item | None]  # None leaves the row out
    path: str | None
    params: Mapping[str, object] = field(default_factory=dict)
    # The same list as a POST, whose pages Airflow does not cut to a hundred.
    batch: tuple[str, Mapping[str, object]] | None = None
    keep: Callable[[Item], bool] = lambda _: True
    ends_at: Callable[[Item], bool] = lambda _: False

    def request(self, offset: int, limit: int, *, is_first: bool) -> Request:
        if self.batch and not (is_first and self.path):
            path, filters = self.batch
            return Request("POST", path, body=given({**filters, "page_offset": offset, "page_limit": limit}))
        return Request("GET", str(self.path), {**self.params, "limit": limit, "offset": offset or None})


async def read_page(
    api: Api, release: Release, listing: Listing[Item], limit: int, offset: int = 0
) -> Page[Item]:
    """When rows were left out and the list was not read to its end, the total is an upper bound."""
    kept: dict[Item, None] = {}  # a list that changes between two pages can repeat a row
    position, dropped, page_size = offset, 0, 0
    requests = [listing.request(offset, max(limit, 1), is_first=True)]
    while True:
        replies = await asyncio.gather(*(api.fetch(release, each) for each in requests))
        rows = [row for reply in replies for row in reply[listing.key]]
        total = int(replies[-1]["total_entries"])
        for item in await asyncio.to_thread(list, map(listing.parse, rows)):
            if item is not None and listing.ends_at(item):
                return Page(tuple(kept)[:limit], offset + len(kept))
            if item is not None and listing.keep(item) and item not in kept:
                kept[item] = None
            else:
                dropped += 1
        position += len(rows)
        if not rows or position >= total:
            return Page(tuple(kept)[:limit], min(offset, total) + len(kept))
        if len(kept) >= limit or dropped >= _MOST_FILTERED_OUT:
            return Page(tuple(kept)[:limit], total - dropped)
        # More rows will probably be filtered out, so ask for more than are needed.
        wanted = min(max(limit - len(kept), min(4 * dropped, _MOST_FILTERED_OUT)), total - position)
        if position - offset == len(rows) < limit and not listing.batch:
            page_size = len(rows)  # the first reply was cut, which reveals the server's limit
        starts = range(position, position + wanted, page_size or wanted)[:_PAGES_AT_ONCE]
        requests = [listing.request(start, page_size or wanted, is_first=False) for start in starts]


async def read_joined(api: Api, release: Release, listing: Listing[Item], limit: int) -> Page[Item]:
    """Reads the import errors of Airflow 3.1.8 to 3.2.2, which count and page a row for each DAG of a file.

    A page shows each error once, so its length does not say how many rows it covered.
    """

    async def fetch(offset: int) -> tuple[list[Row], int]:
        reply = await api.fetch(release, listing.request(offset, _USUAL_PAGE, is_first=True))
        return reply[listing.key], int(reply["total_entries"])

    rows, total = await fetch(0)
    found = {row[_ERROR_ID]: row for row in rows}
    last = (await fetch(total - 1))[0] if len(rows) < total else []
    offset, step = 0, _USUAL_PAGE - 1
    # The rows are ordered by id. Pages overlap by a row, which proves that none was stepped over.
    while last and rows and last[0][_ERROR_ID] not in found and len(found) < limit:
        following, _ = await fetch(min(offset + step, total - 1))
        if following and following[0][_ERROR_ID] not in found and step > len(rows):
            step = max(step // 2, len(rows))  # this server's pages are smaller
        else:
            rows, offset = following, offset + step
            found |= {row[_ERROR_ID]: row for row in rows}
    is_whole = len(found) <= limit and all(row[_ERROR_ID] in found for row in last)
    items = await asyncio.to_thread(list, map(listing.parse, list(found.values())[:limit]))
    kept = tuple(item for item in items if item is not None)
    return Page(kept, len(kept) if is_whole else max(total, len(kept) + 1))
