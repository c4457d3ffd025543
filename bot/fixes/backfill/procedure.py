"""A backfill, from its preview to its last run."""

from datetime import datetime, timedelta

from bot.airflow.model import ACTIVE_RUN_STATES, TaskInstance
from bot.airflow.queries import ListRuns
from bot.core.blocks import Buttons, Message, Paragraph
from bot.core.text import Text, code, counted, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.naming import task_fix
from bot.diagnosis.ticks import zone_named
from bot.diagnosis.timetable import period
from bot.fixes import commits, risks, runs, store
from bot.fixes.actions.trigger import run_dated
from bot.fixes.backfill import pacing, trouble
from bot.fixes.backfill.extent import Extent, extent_of, step_for
from bot.fixes.backfill.history import usual_times
from bot.fixes.backfill.launching import Launcher
from bot.fixes.backfill.preview import preview_blocks, run_time
from bot.fixes.backfill.progress import progress_message
from bot.fixes.batch import Batch, tally
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, Order, Step, among
from bot.fixes.procedure import Inputs, Proposal
from bot.fixes.steps import ChangedError

BACKFILL = "backfill"


class Backfill(Batch):
    def label(self, fix: Fix) -> str:
        return "Backfill"

    def title(self, order: Order) -> Text:
        return say("The backfill of {}", order.what)

    def current(self, steps: list[Step]) -> list[Step]:
        return pacing.latest_by_date(steps)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        site, scope = self.sites.look_at(deployment), f"{BACKFILL}/{deployment}/{fix.dag_id}"
        replaces, warning = await self.to_replace(user, scope)
        extent = await extent_of(site, fix)
        if not extent.steps:
            raise NotApplicableError(_why_nothing(site, extent))
        remedies = {step.fix.remedy for step in extent.steps}
        await site.require_login_right("trigger" if "trigger" in remedies else "clear", fix.dag_id)
        if "clear-run" in remedies:
            again = extent.chosen or [task.task_id for task in extent.tasks]
            await runs.refuse_never_retry(site, fix.dag_id, again)
        usual = await usual_times(site, extent.dag.dag_id)
        zone = zone_named(extent.details.timezone)
        first, last = (f"{date.astimezone(zone):%Y-%m-%d}" for date in (extent.dates[0], extent.dates[-1]))
        what = say("{}, {}", site.name(fix.dag_id), first if first == last else f"{first} to {last}")
        each = run_time(extent, usual)
        _refuse_to_pass_the_limit(site, extent, each)
        title = Paragraph(say("*Backfill {}*", what))
        return Proposal(
            fix=fix,
            what=what,
            blocks=(title, *warning, *await preview_blocks(site, fix, extent, usual)),
            steps=extent.steps,
            scope=scope,
            memory={
                "method": extent.method,
                "is_uncounted": extent.is_uncounted,
                "replaces": replaces,
                "at_once": extent.at_once,
                "is_serial": extent.is_serial,
                "run_seconds": None if each is None else each.total_seconds(),
                "task_seconds": {task_id: took.total_seconds() for task_id, took in usual.tasks.items()},
            },
        )

    async def recheck(self, user: str, order: Order, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Dates that have fallen due since are not added. Each run is checked again at its turn."""
        extent = await extent_of(self.sites.look_at(order.deployment), order.fix)
        needed = {step.logical_date: step.fix for step in extent.steps}
        is_as_previewed = all(needed.get(step.logical_date) == step.fix for step in steps)
        if not is_as_previewed or extent.at_once != order.memory["at_once"]:
            raise ChangedError("The DAG or its runs changed after the preview.")
        return commits.as_chosen(steps, inputs)

    async def advance(self, order: Order, steps: list[Step]) -> None:
        site = self.sites.look_at(order.deployment)
        for step in steps:
            if step.awaits_autopsy:
                await self._judge(site, order, steps, step)
                order, steps = await self.journal.load(order.token) or (order, steps)
        if order.state != "running":
            return
        notice = await self._watch_tasks(site, order, steps)
        async with self.journal.runtime.database.transaction() as transaction:
            order = await store.get_order(transaction, order.token) or order  # its pace may have changed
        if among(steps, "waiting"):
            if reason := await self._why_stop(site, order, steps):
                await self.stop(order, reason)
                return
            notice = await self._start_more(site, order, steps) or notice
        if notice or order.memory.get("has_notice"):
            await self.journal.remember(order, notice, has_notice=bool(notice))

    def is_settled(self, steps: list[Step]) -> bool:
        return super().is_settled(steps) and not any(step.awaits_autopsy for step in steps)

    async def draw(self, order: Order, steps: list[Step]) -> Message:
        return progress_message(self.sites.look_at(order.deployment), order, steps)

    async def _judge(self, site: FixContext, order: Order, steps: list[Step], step: Step) -> None:
        if (found := await trouble.autopsy(site, step)) is None:
            return
        now, policy = self.journal.runtime.clock(), site.settings.backfill.new_task_failures
        is_expected = found.is_expected and policy != "fail"
        names, causes = runs.task_names(found.failed), listing(map(code, dict.fromkeys(found.causes)))
        remark = say("{} failed ({}).", names, causes) if found.failed else step.remark
        if is_expected:
            remark = say("{} is newer than this date, so its failure is expected.", names)
        judged = {"before": step.before | {"causes": found.causes}, "remark": remark, "ended_at": now}
        async with self.journal.runtime.database.transaction() as transaction:
            state = "expected" if is_expected else "failed"
            if not await store.change_step(transaction, step, "failed", state=state, **judged):
                return
            if is_expected and policy == "mark-success" and order.state != "cancelled":
                assert step.logical_date
                mark = step_for(site, step.logical_date, task_fix("mark-success", found.failed[0]))
                await store.add_steps(transaction, order, [mark])
            # Runs that were sent before the last slowing say nothing about the new pace.
            is_news = (since := pacing.slowed_at(order)) is None or (step.sent_at or since) > since
            if is_news and trouble.DEATHS.intersection(found.causes):
                slower = pacing.slower(order, steps, now)
                await store.remember(transaction, order, slower | {"slowed_for": "died"})
            await self.journal.show(transaction, order)

    async def _watch_tasks(self, site: FixContext, order: Order, steps: list[Step]) -> Text:
        now = self.journal.runtime.clock()
        in_flight = [step for step in steps if step.state in IN_FLIGHT or step.awaits_autopsy]
        if in_flight and (stall := await risks.will_not_start(site, order.fix)):
            return stall[0]
        if (tasks := await trouble.unfinished_tasks(site, order, in_flight)) is None:
            return Text()
        # Airflow does not say since when a task has waited to be scheduled, so that is noted here.
        seen = order.memory.get("idle_since", {})
        since = {key: seen.get(key, now.isoformat()) for key in trouble.idle_runs(in_flight, tasks)}
        if since != seen:
            async with self.journal.runtime.database.transaction() as transaction:
                await store.remember(transaction, order, {"idle_since": since})
        idle = [
            each for each in map(datetime.fromisoformat, since.values()) if now - each > trouble.LONGEST_WAIT
        ]
        if idle and min(idle) >= (pacing.slowed_at(order) or order.asked_at):
            slower = pacing.slower(order, steps, now)
            await self.journal.remember(order, None, **slower, slowed_for="sat unscheduled")
        if hung := trouble.hanging(site, order, tasks):
            return await self._report_hanging(site, order, hung)
        if idle:
            why = f"{self.journal.runtime.settings.slack.command} why {site.name(order.fix.dag_id)}"
            return say(
                "No task has started in {} since {}. Ask `{}`.", counted(len(idle), "run"), min(idle), why
            )
        return Text()

    async def _report_hanging(self, site: FixContext, order: Order, task: TaskInstance) -> Text:
        restart = task_fix("restart", task)
        notice = say(
            "`{}` has been running since {} in {}, far longer than usual.",
            runs.task_name(task),
            task.start,
            runs.run_link(site, restart),
        )
        key = f"{task.run_id}/{runs.task_name(task)}/{task.try_number}"
        if key not in (told := order.memory.get("hanging", [])):
            hint = Paragraph(say("A redeploy can leave a task hanging, and it holds up the backfill."))
            button = Buttons((fix_button("Restart task", order.deployment, restart),))
            async with self.journal.runtime.database.transaction() as transaction:
                await store.remember(transaction, order, {"hanging": [*told, key]})
                await self.journal.announce(transaction, order, Message(say("⚠️ {}", notice), (hint, button)))
        return notice

    async def _why_stop(self, site: FixContext, order: Order, steps: list[Step]) -> Text | None:
        current = self.current(steps)
        if order.memory["is_serial"]:
            following = current.index(among(current, "waiting")[0])
            for step in among(current[:following][-1:], *WENT_WRONG):
                if step.awaits_autopsy:
                    return None
                assert step.logical_date
                run = await run_dated(site, order.fix.dag_id, step.logical_date)
                if not run or run.state != "success":
                    what = "A run failed" if run else "A run could not be made"
                    return say(what + ", and the next needs its success (`depends_on_past`).")
            return None
        judged = [step for step in current if not step.awaits_autopsy]
        failures = pacing.failures_in_a_row(order, judged)
        if len(failures) < site.settings.backfill.stop_after_failures:
            return None
        if failures == among(failures, "failed"):
            return say("{} failed in a row.", counted(len(failures), "run"))
        return say("{} went wrong in a row: {}.", counted(len(failures), "date"), tally(failures))

    async def _start_more(self, site: FixContext, order: Order, steps: list[Step]) -> Text:
        if stall := await risks.will_not_start(site, order.fix):
            return stall[0]
        current = self.current(steps)
        ours = sum(step.state in IN_FLIGHT or step.awaits_autopsy for step in steps)
        room = pacing.at_once(order, steps) - ours
        if room <= 0:
            return Text()
        query = ListRuns(dag_id=order.fix.dag_id, states=ACTIVE_RUN_STATES, limit=1)
        active = (await site.read(query, f"the runs of {site.name(order.fix.dag_id)}")).total
        dag = await site.dag(order.fix)
        free = room + 1 if dag.max_active_runs is None else dag.max_active_runs - max(active, ours)
        if free <= 0:
            return Text() if ours else say("Waiting: the DAG has as many active runs as it allows.")
        # The scheduler does not count the runs of Airflow's backfills, so its next run needs a place kept.
        is_uncounted = order.memory.get("is_uncounted", order.memory["method"] == "api-only")
        due = dag.next_run.run_after
        if is_uncounted and due and due - site.now < pacing.gap_needed(pacing.usual_length(order)):
            free -= 1
        if not free:
            return Text() if ours else say("Waiting: the DAG's last place is kept for its run due {}.", due)
        return await Launcher(self.stepper, order).launch(among(current, "waiting"), min(room, free))


def _refuse_to_pass_the_limit(site: FixContext, extent: Extent, each: timedelta | None) -> None:
    if not (extent.is_uncounted and extent.dag.max_active_runs == 1):
        return
    gap = period(extent.dag, extent.details, site.now)
    if gap and gap <= pacing.gap_needed(each):
        raise NotApplicableError(
            f"{site.name(extent.dag.dag_id)} allows one run at a time, and Airflow would start its scheduled "
            f"runs beside these. I cannot be sure that one fits in the {say('{}', gap)} between two of them. "
            "Raise max_active_runs, or backfill in Airflow if runs may overlap."
        )


def _why_nothing(site: FixContext, extent: Extent) -> str:
    name, details = site.name(extent.dag.dag_id), extent.details
    if extent.chosen:
        return f"{name} has no finished run for those dates."
    if extent.existing:
        found = counted(len(extent.existing), "run")
        return f"Nothing is missing: {name} has {found} for those dates. To run them again, add --all."
    start = f" It starts on {details.start_date:%Y-%m-%d}." if details.start_date else ""
    end = f" It ends on {details.end_date:%Y-%m-%d}." if details.end_date else ""
    return f"{name} has no run due for those dates.{start}{end}"
