"""`POST /callbacks/airflow`: a hint from Airflow that something failed."""

import asyncio
import hmac
import time
from collections.abc import Sequence
from typing import Annotated

import structlog
from aiohttp import web
from pydantic import BaseModel, Field, SecretStr, StringConstraints, ValidationError
from sqlalchemy.exc import SQLAlchemyError

from bot.airflow.model import UNMAPPED
from bot.core import metrics
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.detection.callbacks import Callbacks, FailureHint

LARGEST_BODY = 64 * 1024
MOST_PER_MINUTE = 12_000
MOST_WAITING = 1000
STORE_SECONDS = 3

log = structlog.get_logger()

Identifier = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=250, pattern=r"^[^\x00-\x1f]*$")
]


class Callback(BaseModel):
    dag_id: Identifier
    run_id: Identifier
    task_id: Identifier | None = None
    map_index: Annotated[int, Field(ge=UNMAPPED, lt=2**31)] | None = None
    try_number: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    deployment: Identifier | None = None


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class CallbackRoute:
    def __init__(self, token: SecretStr | None, fleet: Fleet, callbacks: Callbacks) -> None:
        self._token = token
        self._fleet = fleet
        self._callbacks = callbacks
        self._minute = self._taken_this_minute = 0
        self._storing: set[asyncio.Task[RefusedError | None]] = set()

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/callbacks/airflow", self._handle)]

    async def _handle(self, request: web.Request) -> web.Response:
        try:
            self._authenticate(request)
            self._admit()
            await self._store(await _parse(request))
            response = web.json_response({"stored": True}, status=202)
        except RefusedError as refusal:
            headers = {"Retry-After": "10"} if refusal.status in (429, 503) else {}
            response = web.json_response({"error": str(refusal)}, status=refusal.status, headers=headers)
        metrics.callbacks.labels(response.status).inc()
        return response

    def _authenticate(self, request: web.Request) -> None:
        if self._token is None:
            raise RefusedError(
                404, "Callbacks are off. Set DAGMEDIC_CALLBACK_TOKEN for the bot to turn them on."
            )
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(
            offered.strip().encode(errors="replace"), self._token.get_secret_value().encode()
        )
        if scheme.lower() != "bearer" or not matches:
            raise RefusedError(
                401, "Send the header `Authorization: Bearer` with the bot's DAGMEDIC_CALLBACK_TOKEN."
            )

    def _admit(self) -> None:
        minute = int(time.monotonic() // 60)
        self._taken_this_minute = self._taken_this_minute + 1 if minute == self._minute else 1
        self._minute = minute
        if self._taken_this_minute > MOST_PER_MINUTE:
            raise RefusedError(429, f"More than {MOST_PER_MINUTE:,} callbacks in a minute.")
        if len(self._storing) >= MOST_WAITING:
            raise RefusedError(429, f"{MOST_WAITING:,} callbacks are already waiting to be stored.")

    async def _store(self, callback: Callback) -> None:
        try:
            # With none named, each deployment is asked: only the one that has this failure will alert.
            named = callback.deployment and self._fleet.named(callback.deployment)
        except UserError as error:
            raise RefusedError(400, str(error)) from None
        # A write that is slow goes on after the answer: storing a callback twice does no harm.
        storing = asyncio.create_task(self._report(callback, (named,) if named else self._fleet.deployments))
        self._storing.add(storing)
        storing.add_done_callback(self._storing.discard)
        await asyncio.wait([storing], timeout=STORE_SECONDS)
        if not storing.done():
            raise RefusedError(
                503, f"Not stored yet: the bot's database gave no answer in {STORE_SECONDS} s."
            )
        if refusal := storing.result():
            raise refusal

    async def _report(self, callback: Callback, deployments: Sequence[Deployment]) -> RefusedError | None:
        try:
            for deployment in deployments:
                await self._callbacks.report(
                    FailureHint(
                        deployment=deployment.name,
                        dag_id=callback.dag_id,
                        run_id=callback.run_id,
                        task_id=callback.task_id,
                        map_index=UNMAPPED if callback.map_index is None else callback.map_index,
                        try_number=callback.try_number,
                    )
                )
        except UserError as error:
            return RefusedError(429, str(error))
        except SQLAlchemyError as error:
            log.warning("a callback was not stored", error=str(error))
            return RefusedError(503, "Not stored: the bot's database is unavailable or full.")
        return None


async def _parse(request: web.Request) -> Callback:
    try:
        return Callback.model_validate_json(await request.clone(client_max_size=LARGEST_BODY).read())
    except web.HTTPRequestEntityTooLarge:
        raise RefusedError(413, f"The body is larger than the limit of {LARGEST_BODY:,} bytes.") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors())
        raise RefusedError(400, "; ".join(faults) + ". Send JSON with at least dag_id and run_id.") from None
