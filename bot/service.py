"""Wires the parts together. This is the only file that knows them all."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime, timedelta
from functools import partial

import structlog
from aiohttp import web

from bot.airflow.writer import Writer
from bot.chat.cards import Cards
from bot.chat.commands.help import install_help
from bot.chat.commands.interpreter import install_interpreter
from bot.chat.commands.reports import install_reports
from bot.chat.commands.why import install_why
from bot.chat.router import Router
from bot.core.clock import Clock, system_clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.deployments.fleet import connect, fleet_of
from bot.fixes.service import FixService
from bot.incidents.service import Incidents
from bot.notify.outbox.delivery import Delivery
from bot.notify.outbox.queue import Outbox
from bot.runbooks import Library
from bot.runtime import Runtime
from bot.settings.model import Address, Settings
from bot.slack.gateway import SlackGateway
from bot.store.jobs import Job, Jobs
from bot.store.migrate import open_database
from bot.store.payloads import prune_payloads
from bot.store.scheduler import ticking
from bot.web.callbacks import CallbackRoute
from bot.web.health import HealthRoutes

LARGEST_REQUEST = 1024 * 1024
PRUNE_EVERY = timedelta(hours=6)

log = structlog.get_logger()


@asynccontextmanager
async def serving(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Runtime]:
    """The running bot. On the way out it takes no new work and finishes what it has begun."""
    masker = Masker(settings.mask, settings.secrets())
    library = Library.load(settings.runbooks)
    for problem in library.problems:
        log.warning("a team runbook was left out", problem=problem)
    router = Router()
    async with AsyncExitStack() as stack:
        connections = await stack.enter_async_context(connect(settings, masker))
        slack = SlackGateway(settings.slack, router, masker.mask)
        database = await stack.enter_async_context(open_database(settings.database_url.get_secret_value()))
        jobs = Jobs(database, clock)
        runtime = Runtime(
            settings=settings,
            clock=clock,
            database=database,
            jobs=jobs,
            outbox=Outbox(jobs, clock),
            directory=slack.directory,
            fleet=fleet_of(connections, settings, library.signatures),
            library=library,
            masker=masker,
            chat_state=slack.state,
        )
        Delivery(runtime.outbox, database, slack.publisher, clock, settings.channel).install(jobs)
        remedies = FixService(runtime, {name: Writer(connection) for name, connection in connections.items()})
        incidents = await _install_features(runtime, router, remedies)

        health = HealthRoutes(runtime, incidents)
        callbacks = CallbackRoute(settings.callback_token, runtime.fleet, incidents)
        routes = [*health.routes(), *callbacks.routes(), *slack.routes()]
        await stack.enter_async_context(_listening(settings.listen, routes))
        await stack.enter_async_context(ticking(jobs))
        await stack.enter_async_context(slack.listening())
        log.info("started", listen=f"{settings.listen.host}:{settings.listen.port}")
        try:
            yield runtime
        finally:
            health.draining = True


async def _install_features(runtime: Runtime, router: Router, remedies: FixService) -> Incidents:
    cards = Cards(runtime, remedies)
    incidents = Incidents(runtime, remedies, cards)
    install_why(router, runtime, remedies, cards)
    install_reports(router, runtime, remedies, cards)
    install_interpreter(router, runtime, remedies)
    install_help(router, runtime.settings.slack.command)
    for feature in (cards, remedies, incidents):
        feature.install(router)
    runtime.jobs.register("prune", partial(_prune, runtime, remedies, incidents))
    async with runtime.database.transaction() as transaction:
        await runtime.jobs.schedule(transaction, "prune", "all")
    await incidents.start()
    return incidents


async def _prune(runtime: Runtime, remedies: FixService, incidents: Incidents, _job: Job) -> datetime:
    before = runtime.clock() - timedelta(days=runtime.settings.keep_days)
    for prune in (incidents.prune, remedies.prune, runtime.outbox.prune, prune_payloads):
        async with runtime.database.transaction() as transaction:
            await prune(transaction, before)
    return runtime.clock() + PRUNE_EVERY


@asynccontextmanager
async def _listening(address: Address, routes: list[web.RouteDef]) -> AsyncIterator[None]:
    app = web.Application(client_max_size=LARGEST_REQUEST)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, address.host, address.port, backlog=1024).start()
        except OSError as error:
            raise UserError(
                f"Cannot listen on {address.host}:{address.port}: {error.strerror}. Set DAGMEDIC_LISTEN."
            ) from None
        yield
    finally:
        await runner.cleanup()
