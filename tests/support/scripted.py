"""A loopback server that answers as a test tells it to, and the bot's connection to any server."""

import inspect
from contextlib import asynccontextmanager

from aiohttp import web

from bot.airflow.connection import Connection
from bot.core.masking import Masker
from bot.diagnosis.logs import condense
from bot.settings.deployments import DeploymentSettings
from bot.settings.model import DEFAULT_DEPLOYMENT

NO_DAGS = {"dags": [], "total_entries": 0}


def dag_row(dag_id):
    return {"dag_id": dag_id, "fileloc": f"/dags/{dag_id}.py"}


def refusal(status, detail="Refused", **headers):
    return lambda _: web.json_response({"detail": detail}, status=status, headers=headers)


def html_page(status):
    return lambda _: web.Response(text="<html><h1>Oops</h1></html>", status=status, content_type="text/html")


def in_turn(*answers):
    """Each answer once, and the last from then on."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class Scripted:
    """`answers` maps a path to JSON, a response, or a function of the request that gives any of the three."""

    def __init__(self, version="3.3.0", prefix="", tls=None):
        self.api = f"{prefix}/api/v{2 if version.startswith('3') else 1}"
        self.answers = {f"{self.api}/version": {"version": version}, f"{self.api}/dags": NO_DAGS}
        self.guard = lambda _: None  # what it returns is sent in place of the answer
        self.requests = []
        self._prefix, self._tls = prefix, tls

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}{self._prefix}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def on(self, path, answer):
        self.answers[self.api + path] = answer

    def asked(self, path_end):
        return [request for request in self.requests if request.path.endswith(path_end)]

    async def _answer(self, request):
        await request.read()
        self.requests.append(request)
        answer = self.guard(request)
        if answer is None:
            answer = self.answers.get(request.path, html_page(404))
        while callable(answer) or inspect.isawaitable(answer):
            answer = answer(request) if callable(answer) else await answer
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)


@asynccontextmanager
async def connected(url, name=DEFAULT_DEPLOYMENT, **settings):
    deployment = DeploymentSettings.model_validate({"url": url, **settings})
    async with Connection(name, deployment, condense=condense, mask=Masker().mask) as connection:
        yield connection
