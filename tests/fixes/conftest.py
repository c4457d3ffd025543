from contextlib import AsyncExitStack

import pytest

from tests.fixes.harness import open_bench


@pytest.fixture
async def start(tmp_path):
    """Opens a bench, with the options of `open_bench`."""
    async with AsyncExitStack() as stack:
        yield lambda *toml, **options: stack.enter_async_context(open_bench(tmp_path, *toml, **options))


@pytest.fixture
async def bench(start):
    return await start()
