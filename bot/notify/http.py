"""Requests to addresses from the settings. An address may hold a secret, so no error repeats it."""

from collections.abc import Mapping

import aiohttp
from pydantic import SecretStr

from bot.core.errors import UserError

TIMEOUT = aiohttp.ClientTimeout(total=10)
LONGEST_REASON = 1000


class SendError(UserError):
    """`status` is None when there was no answer. `reason` is the start of the answer, and is not masked."""

    def __init__(self, message: str, status: int | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


async def send(
    method: str, url: SecretStr, body: object = None, headers: Mapping[str, str] | None = None
) -> None:
    try:
        async with (
            aiohttp.ClientSession(timeout=TIMEOUT, trust_env=True) as session,
            session.request(
                method, url.get_secret_value(), json=body, headers=headers, allow_redirects=False
            ) as response,
        ):
            if not 200 <= response.status < 300:
                reason = (await response.content.read(LONGEST_REASON)).decode(errors="replace")
                raise SendError(f"it answered HTTP {response.status}", response.status, reason)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise SendError(f"it gave no answer ({type(error).__name__})") from None
    except ValueError:
        raise SendError("its address or token has a character that HTTP does not allow") from None
