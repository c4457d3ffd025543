"""A backfill, from its preview to its last run."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from bot.airflow.model import TaskInstance
from bot.core.blocks import Buttons, Message, Paragraph
from bot.core.errors import UserError
from bot.core.text import Text, code, counted, listing, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.naming import task_fix
from bot.diagnosis.ticks import zone_named
from bot.diagnosis.timetable import period
from bot.fixes import commits, risks, runs
from bot.fixes.action import TypedFix
from bot.fixes.actions.clear_run import ClearRun
from bot.fixes.actions.trigger import Trigger, run_dated
from bot.fixes.backfill import monitoring, pacing
from bot.fixes.backfill.history import usual_times
from bot.fixes.backfill.launching import Launcher
from bot.fixes.backfill.preview import preview_blocks, run_time
from bot.fixes.backfill.progress import progress_message
from bot.fixes.backfill.selection import Selection, select_runs, step_for
from bot.fixes.batch import Batch, state_counts
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.executor import ChangedError, FixExecutor
from bot.fixes.model import WENT_WRONG, FixRequest, Step, TargetedFix, in_state
from bot.fixes.parsing import CommandLine, task_called, values_in
from bot.fixes.procedure import Inputs, Proposal
from bot.fixes.rights import FixRights
from bot.fixes.store import get_request

_FILLERS = ("from", "to", "until", "-", "--", "..")
_ALL = ("--all", "-all")


class Backfill(Batch, TypedFix):
    id = "backfill"
    label = "Backfill"
    permission = ("backfill",)
    example = "my_dag 2026-01-01 2026-03-31 [task…] [--all]"
    purpose = "fill a range of dates, a few runs at a time"
    acts_on = "dag"
    takes = "dates"

    def __init__(self, executor: FixExecutor, rights: FixRights, command: str) -> None:
        super().__init__(executor, rights)
        self._command = command

    @classmethod
    async def parse(cls, line: CommandLine) -> TargetedFix:
        context, fix = await line.dag()
        words = (word for word in values_in(line.rest) if word.lower() not in _FILLERS)
        typed = [part for word in words for part in re.split(r"\.\.+|,", word) if part]
        if len(rest := [word for word in typed if word.lower() not in _ALL]) < 2:
            raise UserError(line.usage)
        tasks = []
        for word in rest[2:]:
            if not (task_id := await task_called(context, fix, word)):
                raise UserError(f"{context.name(fix.dag_id)} has no task called {word[:250]}. {line.usage}")
            tasks.append(task_id)
        given = {
            "from": rest[0],
            "to": rest[1],
            "tasks": " ".join(tasks),
            "all": "" if rest == typed else "yes",
        }
        return context.target(replace(fix, arguments={name: value for name, value in given.items() if value}))

    def title(self, request: FixRequest) -> Text:
        return say("The backfill of {}", request.what)

    def current(self, steps: list[Step]) -> list[Step]:
        return pacing.latest_by_date(steps)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        context, scope = self.contexts.new(deployment), f"{self.id}/{deployment}/{fix.dag_id}"
        replaces, warning = await self.to_replace(user, scope)
        selection = await select_runs(context, fix)
        if not selection.steps:
            raise NotApplicableError(_why_nothing(context, selection))
        needed = {step.fix.remedy for step in selection.steps}
        await context.require_login_right(
            Trigger.right if Trigger.id in needed else ClearRun.right, fix.dag_id
        )
        if ClearRun.id in needed:
            again = selection.chosen or [task.task_id for task in selection.tasks]
            await runs.refuse_never_retry(context, fix.dag_id, again)
        usual = await usual_times(context, selection.dag.dag_id)
        zone = zone_named(selection.details.timezone)
        first, last = (
            f"{date.astimezone(zone):%Y-%m-%d}" for date in (selection.dates[0], selection.dates[-1])
        )
        what = say("{}, {}", context.name(fix.dag_id), first if first == last else f"{first} to {last}")
        each = run_time(selection, usual)
        _refuse_to_pass_the_limit(context, selection, each)
        title = Paragraph(say("*Backfill {}*", what))
        return Proposal(
            fix=fix,
            what=what,
            blocks=(title, *warning, *await preview_blocks(context, fix, selection, usual)),
            steps=selection.steps,
            scope=scope,
            memory={
                "method": selection.method,
                "is_uncounted": selection.is_uncounted,
                "replaces": replaces,
                "at_once": selection.at_once,
                "is_serial": selection.is_serial,
                "run_seconds": None if each is None else each.total_seconds(),
                "task_seconds": {task_id: took.total_seconds() for task_id, took in usual.tasks.items()},
            },
        )

    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Dates that have fallen due since are not added. Each run is checked again at its turn."""
        selection = await select_runs(self.contexts.new(request.deployment), request.fix)
        needed = {step.logical_date: step.fix for step in selection.steps}
        is_as_previewed = all(needed.get(step.logical_date) == step.fix for step in steps)
        if not is_as_previewed or selection.at_once != request.memory["at_once"]:
            raise ChangedError("The DAG or its runs changed after the preview.")
        return commits.as_chosen(steps, inputs)

    async def advance(self, request: FixRequest, steps: list[Step]) -> None:
        context = self.contexts.new(request.deployment)
        for step in steps:
            if step.needs_diagnosis:
                await self._diagnose(context, request, steps, step)
                request, steps = await self.store.load(request.token) or (request, steps)
        if request.state != "running":
            return
        notice = await self._watch_tasks(context, request, steps)
        async with self.store.transaction() as transaction:
            request = await get_request(transaction, request.token) or request  # its pace may have changed
        if in_state(steps, "waiting"):
            if reason := await self._why_stop(context, request, steps):
                await self.stop(request, reason)
                return
            notice = await self._start_more(context, request, steps) or notice
        if notice or request.memory.get("has_notice"):
            await self.store.update(request, notice, has_notice=bool(notice))

    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        return progress_message(self.contexts.new(request.deployment), request, steps)

    async def _diagnose(
        self, context: FixContext, request: FixRequest, steps: list[Step], step: Step
    ) -> None:
        """Stores why a run failed, and slows down if the cause is load."""
        if (found := await monitoring.diagnose_run(context, step)) is None:
            return
        now, policy = self.store.clock(), context.settings.backfill.new_task_failures
        is_expected = found.is_expected and policy != "fail"
        names, causes = runs.task_names(found.failed), listing(map(code, dict.fromkeys(found.causes)))
        remark = say("{} failed ({}).", names, causes) if found.failed else step.remark
        if is_expected:
            remark = say("{} is newer than this date, so its failure is expected.", names)
        diagnosed = {"before": step.before | {"causes": found.causes}, "remark": remark, "ended_at": now}
        async with self.store.transaction() as transaction:
            state = "expected" if is_expected else "failed"
            if not await self.store.change_step(transaction, step, "failed", state=state, **diagnosed):
                return
            if is_expected and policy == "mark-success" and request.state != "cancelled":
                assert step.logical_date
                mark = step_for(context, step.logical_date, task_fix("mark-success", found.failed[0]))
                await self.store.add_steps(transaction, request, [mark])
            # Runs that were sent before the last slowing say nothing about the new pace.
            is_at_new_pace = (since := request.remembered_time("slowed_at")) is None or (
                step.sent_at or since
            ) > since
            if is_at_new_pace and any(context.has_trait(cause, "load-related") for cause in found.causes):
                slower = pacing.slower(request, steps, now)
                await self.store.remember(transaction, request, slower | {"slowed_for": "died"})
            await self.store.show(transaction, request)

    async def _watch_tasks(self, context: FixContext, request: FixRequest, steps: list[Step]) -> Text:
        """Slows down when tasks wait to be scheduled. Returns a notice of what is stuck, if anything."""
        now = self.store.clock()
        in_flight = [step for step in steps if step.is_unfinished]
        if in_flight and (stall := await risks.will_not_start(context, request.fix)):
            return stall[0]
        if (tasks := await monitoring.unfinished_tasks(context, request, in_flight)) is None:
            return Text()
        # Airflow does not say since when a task has waited to be scheduled, so that is noted here.
        seen = request.memory.get("idle_since", {})
        since = {key: seen.get(key, now.isoformat()) for key in monitoring.idle_runs(in_flight, tasks)}
        if since != seen:
            await self.store.note(request, idle_since=since)
        idle = [
            each
            for each in map(datetime.fromisoformat, since.values())
            if now - each > monitoring.LONGEST_WAIT
        ]
        if idle and min(idle) >= (request.remembered_time("slowed_at") or request.asked_at):
            slower = pacing.slower(request, steps, now)
            await self.store.update(request, None, **slower, slowed_for="sat unscheduled")
        if hung := monitoring.hanging(context, request, tasks):
            return await self._report_hanging(context, request, hung)
        if idle:
            why = f"{self._command} why {context.name(request.fix.dag_id)}"
            return say(
                "No task has started in {} since {}. Ask `{}`.", counted(len(idle), "run"), min(idle), why
            )
        return Text()

    async def _report_hanging(self, context: FixContext, request: FixRequest, task: TaskInstance) -> Text:
        restart = task_fix("restart", task)
        notice = say(
            "`{}` has been running since {} in {}, far longer than usual.",
            runs.task_name(task),
            task.start,
            runs.run_link(context, restart),
        )
        key = f"{task.run_id}/{runs.task_name(task)}/{task.try_number}"
        if key not in (told := request.memory.get("hanging", [])):
            hint = Paragraph(say("A redeploy can leave a task hanging, and it holds up the backfill."))
            button = Buttons((fix_button("Restart task", request.deployment, restart),))
            async with self.store.transaction() as transaction:
                await self.store.remember(transaction, request, {"hanging": [*told, key]})
                await self.store.announce(transaction, request, Message(say("⚠️ {}", notice), (hint, button)))
        return notice

    async def _why_stop(self, context: FixContext, request: FixRequest, steps: list[Step]) -> Text | None:
        current = self.current(steps)
        if request.memory["is_serial"]:
            following = current.index(in_state(current, "waiting")[0])
            for step in in_state(current[:following][-1:], *WENT_WRONG):
                if step.needs_diagnosis:
                    return None
                assert step.logical_date
                run = await run_dated(context, request.fix.dag_id, step.logical_date)
                if not run or run.state != "success":
                    what = "A run failed" if run else "A run could not be made"
                    return say(what + ", and the next needs its success (`depends_on_past`).")
            return None
        diagnosed = [step for step in current if not step.needs_diagnosis]
        failures = pacing.failures_in_a_row(request, diagnosed)
        if len(failures) < context.settings.backfill.stop_after_failures:
            return None
        if failures == in_state(failures, "failed"):
            return say("{} failed in a row.", counted(len(failures), "run"))
        return say("{} went wrong in a row: {}.", counted(len(failures), "date"), state_counts(failures))

    async def _start_more(self, context: FixContext, request: FixRequest, steps: list[Step]) -> Text:
        if stall := await risks.will_not_start(context, request.fix):
            return stall[0]
        current = self.current(steps)
        ours = sum(step.is_unfinished for step in steps)
        room = pacing.at_once(request, steps) - ours
        if room <= 0:
            return Text()
        active = await context.count_active_runs(request.fix)
        dag = await context.dag(request.fix)
        free = room + 1 if dag.max_active_runs is None else dag.max_active_runs - max(active, ours)
        if free <= 0:
            return Text() if ours else say("Waiting: the DAG has as many active runs as it allows.")
        # The scheduler does not count the runs of Airflow's backfills, so its next run needs a place kept.
        in_batches = request.memory["method"] == "api-only" or not dag.allows_manual_runs
        is_uncounted = in_batches or request.memory.get("is_uncounted")
        due = dag.next_run.run_after
        if is_uncounted and due and due - context.now < pacing.gap_needed(pacing.usual_length(request)):
            free -= 1
        if not free:
            return Text() if ours else say("Waiting: the DAG's last place is kept for its run due {}.", due)
        return await Launcher(self.executor, request, in_batches).launch(
            in_state(current, "waiting"), min(room, free)
        )


def _refuse_to_pass_the_limit(context: FixContext, selection: Selection, each: timedelta | None) -> None:
    if not (selection.is_uncounted and selection.dag.max_active_runs == 1):
        return
    gap = period(selection.dag, selection.details, context.now)
    if gap and gap <= pacing.gap_needed(each):
        name = context.name(selection.dag.dag_id)
        raise NotApplicableError(
            f"{name} allows one run at a time, and Airflow would start its scheduled "
            f"runs beside these. I cannot be sure that one fits in the {say('{}', gap)} between two of them. "
            "Raise max_active_runs, or backfill in Airflow if runs may overlap."
        )


def _why_nothing(context: FixContext, selection: Selection) -> str:
    name, details = context.name(selection.dag.dag_id), selection.details
    if selection.chosen:
        return f"{name} has no finished run for those dates."
    if selection.existing:
        found = counted(len(selection.existing), "run")
        return f"Nothing is missing: {name} has {found} for those dates. To run them again, add --all."
    start = f" It starts on {details.start_date:%Y-%m-%d}." if details.start_date else ""
    end = f" It ends on {details.end_date:%Y-%m-%d}." if details.end_date else ""
    return f"{name} has no run due for those dates.{start}{end}"
