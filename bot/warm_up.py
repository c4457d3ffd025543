"""Does at the start what the first alert would otherwise wait for: imports, logins and compiling."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from bot.airflow.queries import GetServer
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import Deployment, Fleet
from bot.questions.explain import Explainer
from bot.runbooks import Library

_A_FAILURE = b'Traceback (most recent call last):\n  File "/dags/a.py", line 1, in b\nKeyError: "token=c"\n'


async def warm_up(
    fleet: Fleet, rights: Mapping[str, Callable[[], Awaitable[object]]], library: Library, masker: Masker
) -> None:
    """`rights` find out, by deployment, which buttons an alert may have."""

    async def log_in(deployment: Deployment) -> None:
        with suppress(UserError):  # the poll and `doctor` report it
            if deployment.settings.mode != "off":
                await deployment.reader.read(GetServer())
                if deployment.name in rights:
                    await rights[deployment.name]()

    await asyncio.gather(*map(log_in, fleet.deployments))
    await asyncio.to_thread(lambda: Explainer(library, masker).explain([_A_FAILURE]).message())
