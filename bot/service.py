"""Builds the bot from its parts. This is the only file that knows them all."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime, timedelta
from functools import partial

import structlog
from aiohttp import web

from bot.access.readers import ReadAccess
from bot.airflow.writer import Writer
from bot.cards import Cards
from bot.chat.commands.alert_buttons import AlertButtons
from bot.chat.commands.audit import audit_command
from bot.chat.commands.fixes import FixCommands
from bot.chat.commands.help import help_command
from bot.chat.commands.history import HistoryCommand
from bot.chat.commands.incidents import IncidentsCommand
from bot.chat.commands.mute import MuteCommands
from bot.chat.commands.notes import NoteButtons
from bot.chat.commands.questions import QuestionCommands
from bot.chat.interpreter import Interpreter
from bot.chat.router import Router
from bot.chat.sharing import SHARED_TIMELINE, Sharing
from bot.chat.threads import Threads
from bot.core.clock import Clock, system_clock
from bot.core.errors import UserError
from bot.core.masking import Masker
from bot.core.ports import ChatState, Directory, Publisher
from bot.deployments.copies import prune_copies, with_copies
from bot.deployments.fleet import Fleet, connect, fleet_of
from bot.deployments.optional_sources import open_sources
from bot.detection.callbacks import Callbacks, confirm_job
from bot.detection.changes.follow_up import FOLLOW_UP_JOB, FollowUp
from bot.detection.changes.keeper import Keeper
from bot.detection.corrections import Corrections
from bot.detection.dag_scan import DAG_SCAN_JOB, DagScan
from bot.detection.evaluator import EVALUATE_JOB, Evaluator
from bot.detection.failures import REREAD_JOB, TRIAGE_JOB
from bot.detection.fallback import SafeFiler
from bot.detection.killed_files import KILLED_FILES_JOB, KilledFiles
from bot.detection.poll import POLL_JOB, Poll
from bot.detection.poll_state import PollStates
from bot.detection.recovery import Recovery
from bot.detection.triage import Triage
from bot.fixes import own_failures
from bot.fixes.pauses import pause_job
from bot.fixes.service import FixService
from bot.fixes.store import FIX_MESSAGE, UNSEEN_JOB, fix_job
from bot.incidents.access import IncidentAccess
from bot.incidents.dag_metadata import DagCache
from bot.incidents.feedback import FeedbackStore
from bot.incidents.lifecycle import REROUTE_JOB, Lifecycle, recheck_job
from bot.incidents.precedents import Precedents
from bot.incidents.receivers import Receivers
from bot.incidents.redaction import Redactor
from bot.incidents.rerouting import Rerouting
from bot.incidents.retention import prune_incidents
from bot.incidents.routing import Routing
from bot.notify.delivery import Delivery
from bot.notify.digest import DIGEST, Digest
from bot.notify.fix_updates import FIX_UPDATE_JOB, FixUpdates
from bot.notify.heartbeat import HEARTBEAT_JOB, Heartbeat
from bot.notify.lists import Lists
from bot.notify.messages import AlertMessages, failed_runs_of, link_to_alert
from bot.notify.notifier import (
    ALERT,
    DETAILS,
    PAGE_JOB,
    QUIET_HOURS_JOB,
    REMINDER_JOB,
    STARTUP_SUMMARY,
    TIMELINE,
    Notifier,
)
from bot.notify.reminders import MUTE_JOB, SNOOZE_JOB, Reminders
from bot.notify.startup_summary import StartupSummary
from bot.notify.webhooks import Webhooks
from bot.questions.service import Questions
from bot.runbooks import Library
from bot.settings.model import Address, Settings
from bot.slack.gateway import SlackGateway
from bot.store.database import Database
from bot.store.jobs import Job, Jobs
from bot.store.memos import Memos
from bot.store.migrate import open_database
from bot.store.outbox import DELIVERY_JOB, Outbox
from bot.store.payloads import prune_payloads
from bot.store.scheduler import ticking
from bot.warm_up import warm_up
from bot.web.callbacks import CallbackRoute
from bot.web.health import HealthRoutes

LARGEST_REQUEST = 1024 * 1024
PRUNE_JOB = "prune"
PRUNE_EVERY = timedelta(hours=6)

log = structlog.get_logger()


class Service:
    """The bot without its connections. No part is given this object: each takes only what it needs."""

    def __init__(
        self,
        *,
        settings: Settings,
        clock: Clock,
        database: Database,
        fleet: Fleet,
        writers: Mapping[str, Writer],
        library: Library,
        masker: Masker,
        router: Router,
        directory: Directory,
        publisher: Publisher,
        chat_state: Callable[[], Awaitable[ChatState]],
    ) -> None:
        fleet = fleet.keeping(Memos(database, clock), masker.mask, keep_text=settings.excerpts == "masked")
        fleet = with_copies(fleet, database, masker.mask)
        self.settings, self.clock, self.database, self.fleet = settings, clock, database, fleet
        self.library, command = library, settings.slack.command
        self.jobs = jobs = Jobs(database, clock)
        self.outbox = outbox = Outbox(jobs, clock)

        # Incidents
        routing = Routing(settings, library)
        dags = DagCache(database, clock, routing)
        receivers = Receivers(settings, directory, clock)
        redactor = Redactor(settings, database, fleet, directory, dags)
        notifier = Notifier(settings, clock, jobs, outbox, fleet, library, redactor)
        lifecycle = Lifecycle(
            settings, clock, database, jobs, masker, routing, dags, receivers, notifier, own_failures
        )
        rerouting = Rerouting(clock, database, fleet, routing, dags, receivers, lifecycle)

        # Detection
        self.polls = polls = PollStates(settings, clock, database, fleet)
        self.callbacks = callbacks = Callbacks(clock, database, jobs, fleet, lifecycle)
        filer = SafeFiler(settings, clock, database, outbox, lifecycle)
        keeper = Keeper(database, jobs, settings.excerpts)
        follow_up = FollowUp(database, fleet, lifecycle, notifier, redactor)
        triage = Triage(clock, database, jobs, fleet, library, dags, filer, own_failures, keeper.keep_from)
        corrections = Corrections(clock, database, fleet, dags, lifecycle, notifier)
        recovery = Recovery(settings, clock, database, lifecycle, own_failures)
        poll = Poll(settings, clock, database, jobs, masker, polls, callbacks, lifecycle, filer, recovery)
        dag_scan = DagScan(settings, clock, database, polls, dags, keeper)
        killed_files = KilledFiles(clock, database, polls, lifecycle, filer)
        evaluator = Evaluator(settings, clock, database, fleet, polls, dags, lifecycle, filer, recovery)

        # Fixes
        fix_updates = FixUpdates(database, jobs, outbox, redactor)
        self.fixes = fixes = FixService(
            settings=settings,
            clock=clock,
            database=database,
            jobs=jobs,
            outbox=outbox,
            directory=directory,
            fleet=fleet,
            masker=masker,
            writers=writers,
            failed_runs=partial(failed_runs_of, database),
            on_progress=fix_updates.schedule,
        )

        # Notifications
        cards = Cards(settings, library, database, clock, fixes)
        precedents = Precedents(
            settings, clock, database, library, partial(link_to_alert, database, directory), redactor
        )
        alerts = AlertMessages(
            settings, database, fleet, library, directory, redactor, cards, fixes, precedents
        )
        lists = Lists(clock, fleet, library, command)
        delivery = Delivery(outbox, database, publisher, clock, settings.channel)
        webhooks = Webhooks(settings, clock, database, outbox, fleet, library, masker, redactor)
        reminders = Reminders(clock, database, fleet, notifier)
        summary = StartupSummary(clock, database, outbox, fleet, lists, redactor)
        self.digest = Digest(settings, clock, database, outbox, fleet, lists, redactor)
        self.heartbeat = Heartbeat(
            settings, clock, database, outbox, chat_state, partial(polls.lag, unless_failing=True)
        )

        # Every job. Some kinds exist once for each deployment, so that one that hangs holds up no other.
        deployments = len(fleet.deployments)
        for each in fleet.deployments:
            # Newest first, so that a lone callback does not wait for a storm's.
            jobs.register(
                confirm_job(each.name), partial(callbacks.confirm, each), at_once=8, newest_first=True
            )
            jobs.register(recheck_job(each.name), partial(recovery.recheck, each), at_once=2)
            jobs.register(fix_job(each.name), fixes.executor.run, at_once=8)
            jobs.register(pause_job(each.name), fixes.pauses.check)
        jobs.register(POLL_JOB, poll.run, at_once=deployments)
        jobs.register(DAG_SCAN_JOB, dag_scan.run, at_once=deployments)
        jobs.register(KILLED_FILES_JOB, killed_files.run, at_once=deployments)
        jobs.register(EVALUATE_JOB, evaluator.run, at_once=deployments)
        jobs.register(TRIAGE_JOB, triage.run, at_once=deployments)
        jobs.register(REREAD_JOB, corrections.reread, at_once=2)
        jobs.register(FOLLOW_UP_JOB, follow_up.run, at_once=2)
        jobs.register(REROUTE_JOB, rerouting.run)
        jobs.register(DELIVERY_JOB, delivery.deliver_next, at_once=8)
        jobs.register(PAGE_JOB, webhooks.page, at_once=8)
        jobs.register(REMINDER_JOB, reminders.remind)
        jobs.register(SNOOZE_JOB, reminders.end_snooze)
        jobs.register(MUTE_JOB, reminders.end_mute, by_wall_clock=True)
        jobs.register(QUIET_HOURS_JOB, reminders.end_quiet_hours, by_wall_clock=True)
        jobs.register(STARTUP_SUMMARY, summary.post)
        jobs.register(DIGEST, self.digest.post, by_wall_clock=True)
        jobs.register(HEARTBEAT_JOB, self.heartbeat.beat)
        jobs.register(fix_job(""), fixes.executor.run, at_once=8)
        jobs.register(UNSEEN_JOB, fixes.executor.copy_if_unseen)
        jobs.register(FIX_UPDATE_JOB, fix_updates.post)
        jobs.register(PRUNE_JOB, self._prune_regularly)

        # Every kind of message that is drawn when it is delivered.
        outbox.register(ALERT, alerts.render_alert)
        outbox.register(DETAILS, alerts.render_details)
        outbox.register(TIMELINE, alerts.render_timeline)
        outbox.register(STARTUP_SUMMARY, summary.render)
        outbox.register(DIGEST, self.digest.render)
        outbox.register(FIX_MESSAGE, fixes.executor.render)
        outbox.register(SHARED_TIMELINE, cards.timeline)

        # Commands and buttons, in the order of `help`.
        readers = ReadAccess(settings, directory)
        access = IncidentAccess(database, fleet, readers, redactor)
        sharing = Sharing(settings, fleet, database, clock, outbox, directory, cards)
        asking = Questions(settings, fleet, library, readers, precedents.added_to)
        questions = QuestionCommands(asking, cards, sharing, command)
        fixing = FixCommands(fixes.workflow)
        incidents = IncidentsCommand(clock, database, fleet, lists, alerts, access)
        mutes = MuteCommands(settings, clock, database, jobs, fleet, masker, lifecycle, reminders, access)
        feedback = FeedbackStore(settings, clock, database, fleet, library, masker)
        buttons = AlertButtons(
            command,
            clock,
            database,
            jobs,
            masker,
            directory,
            fleet,
            library,
            lifecycle,
            notifier,
            feedback,
            access,
        )
        router.add([*questions.commands, help_command(router, command)], questions.actions)
        router.add([*fixing.commands(), audit_command(fixes.audit, command)], fixing.actions())
        history = HistoryCommand(settings, database, directory, lists, access)
        actions = incidents.actions | buttons.actions | NoteButtons(database, masker, access).actions
        router.add([*incidents.commands, *history.commands, *mutes.commands], actions)
        threads = Threads(fleet, database, clock)
        router.interpret = Interpreter(router, fleet, readers, threads, masker.mask).interpret
        router.is_new = Memos(database, clock).add

    async def start(self) -> None:
        """Schedules the jobs that repeat."""
        async with self.database.transaction() as transaction:
            await self.polls.create(transaction)
            for name in self.polls.polled:
                for kind in (DAG_SCAN_JOB, POLL_JOB, EVALUATE_JOB, KILLED_FILES_JOB):
                    await self.jobs.schedule(transaction, kind, name)
            await self.jobs.schedule(transaction, DIGEST, self.digest.job_key, due=self.digest.next_due())
            await self.jobs.schedule(transaction, PRUNE_JOB, "all")
            if self.settings.alerts.heartbeat_url:
                await self.jobs.schedule(transaction, HEARTBEAT_JOB, "all")

    async def prune(self, before: datetime) -> None:
        names = [each.name for each in self.fleet.deployments]
        incidents = partial(prune_incidents, now=self.clock(), deployments=names)
        copies = partial(prune_copies, excerpts=self.settings.excerpts)
        for prune in (
            incidents,
            copies,
            self.jobs.prune,
            self.fixes.store.prune,
            self.outbox.prune,
            prune_payloads,
        ):
            async with self.database.transaction() as transaction:
                await prune(transaction, before)

    async def _prune_regularly(self, _job: Job) -> datetime:
        await self.prune(self.clock() - timedelta(days=self.settings.keep_days))
        return self.clock() + PRUNE_EVERY


@asynccontextmanager
async def serving(settings: Settings, clock: Clock = system_clock) -> AsyncIterator[Service]:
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
        sources = await stack.enter_async_context(open_sources(settings, connections, masker.mask))
        writers = {name: Writer(connection) for name, connection in connections.items()}
        service = Service(
            settings=settings,
            clock=clock,
            database=database,
            fleet=fleet_of(connections, settings, library, sources),
            writers=writers,
            library=library,
            masker=masker,
            router=router,
            directory=slack.directory,
            publisher=slack.publisher,
            chat_state=slack.state,
        )
        await service.start()
        rights = {} if settings.fixes.read_only else {name: each.rights for name, each in writers.items()}
        stack.callback(asyncio.create_task(warm_up(service.fleet, rights, library, masker)).cancel)
        mentions = [each for route in settings.alerts.routes for each in route.mention]
        stack.callback(slack.directory.handles.look_up_soon(mentions).cancel)
        for source in (each for of_one in sources.values() for each in of_one.values()):
            source.warm_up()
        health = HealthRoutes(clock, database, service.outbox, service.polls, slack.state)
        callbacks = CallbackRoute(settings.callback_token, service.fleet, service.callbacks)
        routes = [*health.routes(), *callbacks.routes(), *slack.routes()]
        await stack.enter_async_context(_listening(settings.listen, routes))
        await stack.enter_async_context(ticking(service.jobs))
        await stack.enter_async_context(slack.listening())
        log.info("started", listen=f"{settings.listen.host}:{settings.listen.port}")
        try:
            yield service
        finally:
            health.draining = True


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
