from contextlib import AsyncExitStack

import pytest

from tests.fixes.harness import open_app


@pytest.fixture
async def start(tmp_path):
    """Opens an App, with the options of `open_app`."""
    async with AsyncExitStack() as stack:
        yield lambda *toml, **options: stack.enter_async_context(open_app(tmp_path, *toml, **options))


@pytest.fixture
async def app(start):
    return await start()
