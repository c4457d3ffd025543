"""Airflow 3.1.8 to 3.2.2 page import errors by a row for each DAG, and show each error once in a page."""

import random

import pytest

from bot.airflow.client.paging import Listing, read_joined
from bot.airflow.versions import Release


class JoinedErrors:
    def __init__(self, dags_per_file, largest_page=100):
        self.rows = [number for number, dags in enumerate(dags_per_file) for _ in range(dags)]
        self.largest_page = largest_page
        self.requests = 0

    async def fetch(self, _release, request):
        self.requests += 1
        start = request.params["offset"] or 0
        page = self.rows[start : start + min(request.params["limit"], self.largest_page)]
        errors = [{"import_error_id": number} for number in dict.fromkeys(page)]
        return {"import_errors": errors, "total_entries": len(self.rows)}

    async def read(self, limit=1000):
        listing = Listing("import_errors", lambda row: row["import_error_id"], "/importErrors")
        return await read_joined(self, Release.parse("3.2.2"), listing, limit)


@pytest.mark.parametrize(("files", "requests"), [([], 1), ([1, 1], 1), ([300], 2), ([300, 1], 5)])
async def test_a_file_with_many_dags_costs_few_requests(files, requests):
    server = JoinedErrors(files)
    page = await server.read()
    assert (page.items, page.total) == (tuple(range(len(files))), len(files))
    assert server.requests == requests


@pytest.mark.parametrize("largest_page", [1, 7, 50, 100, 500])
async def test_no_file_is_stepped_over_whatever_the_page_size(largest_page):
    dice = random.Random(largest_page)
    for _ in range(30):
        files = dice.choices([1, 1, 1, 2, 49, 99, 100, 101], k=dice.randrange(12))
        page = await JoinedErrors(files, largest_page).read()
        assert (page.items, page.truncated) == (tuple(range(len(files))), False)


async def test_a_list_that_is_cut_says_so():
    page = await JoinedErrors([2] * 200).read(limit=60)
    assert (len(page.items), page.truncated) == (60, True)
