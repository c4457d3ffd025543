"""Retries the runs of a grouped incident: one as a canary, then upstream and oldest first."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.airflow.model import Run
from bot.core.blocks import Block, Bullets, Buttons, Choice, Message, Paragraph
from bot.core.errors import UserError
from bot.core.text import Text, code, counted, listing, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks
from bot.fixes.actions.retry import Retry
from bot.fixes.batch import (
    ICONS,
    Batch,
    control_buttons,
    delay_notice,
    ended_since_resume,
    first_few,
    progress,
    started_by,
)
from bot.fixes.bulk.lineage import dag_key, upstream_among
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.executor import FixExecutor
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, FixRequest, Step, in_state
from bot.fixes.procedure import Inputs, Proposal, section
from bot.fixes.rights import FixRights

BULK_RETRY = "bulk-retry"
MOST_RUNS = 300
_BOXES_IN_A_GROUP = 10
_READ_AT_ONCE = 4
_RISKS = (
    say("Where later runs have finished, these run out of order. Leave out DAGs that keep a checkpoint."),
    say("The process of a zombie, or a remote job, may still be running."),
)


@dataclass(frozen=True)
class FailedRun:
    deployment: str
    dag_id: str
    run_id: str
    presumed: bool  # its own log was not read, so it only seems to share the cause
    cause: str
    task_id: str | None = None  # when only that task is meant
    map_index: int | None = None


# Gives the runs of an incident that still need a retry, for the key on its button.
RunSource = Callable[[str], Awaitable[Sequence[FailedRun]]]


class BulkRetry(Batch):
    label = "Retry runs"
    permission: tuple[str, ...] = (Retry.id,)

    def __init__(self, executor: FixExecutor, rights: FixRights, source: RunSource | None) -> None:
        super().__init__(executor, rights)
        self.source = source

    def title(self, request: FixRequest) -> Text:
        return say("The retry of {}", request.what)

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        """The right to each run is checked as that run is previewed, and again as it is confirmed."""
        await self.rights.require_some_right(user, self.permission)

    async def authorize_control(self, user: str, request: FixRequest, steps: list[Step]) -> None:
        for deployment, dag_id in dict.fromkeys((step.deployment, step.fix.dag_id) for step in steps):
            await self.authorize_run(user, deployment, dag_id)

    async def authorize_run(self, user: str, deployment: str, dag_id: str | None) -> None:
        await super().authorize(user, deployment, Fix(remedy=Retry.id, dag_id=dag_id))

    async def failed_runs(self, fix: Fix) -> list[FailedRun]:
        return list(dict.fromkeys(await self.source(fix.arguments["key"]) if self.source else ()))

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        return await self.propose_runs(user, fix, await self.failed_runs(fix))

    async def propose_runs(self, user: str, fix: Fix, failed: list[FailedRun], scope: str = "") -> Proposal:
        scope = scope or f"{BULK_RETRY}/{fix.arguments['key']}"
        replaces, warning = await self.to_replace(user, scope)
        found, left_out = await self._plan_each(user, failed)
        if not found and fix.dag_id:
            raise NotApplicableError(str(left_out[0]))
        if not found:
            reason = f" For example: {left_out[0]}" if left_out else ""
            raise NotApplicableError(f"None of this incident's runs is left for you to retry.{reason}")
        contexts = {step.deployment: self.contexts.new(step.deployment) for step, _ in found}
        upstream = await upstream_among(contexts, [step for step, _ in found])
        found.sort(key=lambda each: (len(upstream[dag_key(each[0])]), each[1].run_after))
        names = list(dict.fromkeys(str(contexts[step.deployment].name(step.fix.dag_id)) for step, _ in found))
        codes = [await commits.of_run(contexts[step.deployment], run) for step, run in found]
        code_lines = commits.lines_for_many(codes) or [say("The code is each DAG's latest.")]
        dags = counted(len(names), "DAG") if names[1:] else code(names[0])
        extent = say("up to {} of {}", counted(len(found), "run"), dags)
        if fix.dag_id:
            extent = say("the run `{}` of `{}`", fix.run_id, names[0])
        blocks = (
            Paragraph(say("*{}*", self.heading(extent))),
            *warning,
            *section("What will change", [*self.changes(found), *code_lines]),
            *section("Risks", _RISKS),
            *section(f"Left out ({len(left_out)})", first_few(left_out)),
            *commits.choice_for_many(codes),
            *(() if fix.dag_id else _checkboxes(contexts, found)),
        )
        what = code(names[0]) if fix.dag_id else say("runs of {}", listing(map(code, names), most=2))
        steps = tuple(step for step, _ in found)
        return Proposal(
            fix=fix,
            what=what,
            blocks=blocks,
            steps=steps,
            scope=scope,
            memory={"upstream": upstream, "replaces": replaces},
        )

    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Each run is re-checked when its turn comes."""
        ticked = [
            step for place, step in enumerate(steps) if str(place) in inputs.get(_group(place), (str(place),))
        ]
        if not ticked:
            raise UserError("Tick at least one run.")
        await self.authorize_control(user, request, ticked)
        return commits.as_chosen(ticked, inputs)

    async def advance(self, request: FixRequest, steps: list[Step]) -> None:
        if request.state != "running" or not in_state(steps, "waiting"):
            return
        if wrong := in_state(ended_since_resume(request, steps), *WENT_WRONG):
            await self.stop(request, say("{} The rest were not retried.", self.line(wrong[0])))
            return
        canary_passed = any(
            step.sent_at and step.sent_at >= (request.remembered_time("resumed_at") or request.asked_at)
            for step in in_state(steps, "worked", "recovering")
        )
        await self.start_in_order(
            request, steps, self.contexts.settings.bulk_runs_at_once if canary_passed else 1
        )

    async def start_in_order(self, request: FixRequest, steps: list[Step], at_once: int) -> None:
        in_flight = in_state(steps, *IN_FLIGHT)
        room = at_once - len(in_flight)
        ahead = {dag_key(step) for step in in_flight}
        for step in in_state(steps, "waiting"):
            if room <= 0:
                return
            must_wait = ahead & {dag_key(step), *request.memory["upstream"][dag_key(step)]}
            if not must_wait and not (
                await self.may_start(request, step) and await self.executor.start(request, step)
            ):
                continue
            room -= not must_wait
            ahead.add(dag_key(step))

    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        blocks: list[Block] = [progress(steps), *delay_notice(request, steps)]
        if request.remark:
            blocks.append(Paragraph(request.remark))
        elif request.state == "running" and not in_state(steps, "worked", "recovering"):
            blocks.append(Paragraph(say("One run goes first. The rest follow if it succeeds.")))
        blocks += [*self.notable(request, steps), started_by(request)]
        if buttons := control_buttons(request, steps):
            blocks.append(Buttons(buttons))
        return Message(say("{} *Retry of {}*", ICONS[request.state], request.what), tuple(blocks))

    def notable(self, request: FixRequest, steps: list[Step]) -> list[Block]:
        """The runs that went wrong or were skipped, unless the request's own remark says why."""
        odd = in_state(steps, *WENT_WRONG, "skipped")
        lines = [self.line(step) for step in odd if str(step.remark) not in str(request.remark)]
        return [Bullets(tuple(first_few(lines)))] if lines else []

    def heading(self, runs_of_dags: Text) -> Text:
        return say("Retry {}", runs_of_dags)

    async def _plan_each(self, user: str, runs: list[FailedRun]) -> tuple[list[tuple[Step, Run]], list[Text]]:
        found: list[tuple[Step, Run]] = []
        left_out: list[Text] = []
        unread = iter(runs)

        async def work() -> None:
            for each in unread:
                if len(found) >= MOST_RUNS:
                    left_out.append(say("Runs past the first {}. Ask again when these are done.", MOST_RUNS))
                    return
                try:
                    found.append(await self.plan_run(user, each, runs))
                except UserError as error:
                    left_out.append(say("{}", error))

        await asyncio.gather(*(work() for _ in range(_READ_AT_ONCE)))
        return found, list(dict.fromkeys(left_out))

    async def plan_run(self, user: str, run: FailedRun, batch: Sequence[FailedRun] = ()) -> tuple[Step, Run]:
        presumed = {"presumed": run.cause} if run.presumed else {}
        fix = Fix(
            remedy=Retry.id,
            dag_id=run.dag_id,
            run_id=run.run_id,
            task_id=run.task_id,
            map_index=run.map_index,
            arguments=presumed,
        )
        # First, because this refusal does not name the DAG.
        await self.rights.access.require_reader(user, self.contexts.fleet.named(run.deployment), run.dag_id)
        await self.authorize_run(user, run.deployment, run.dag_id)
        step, _, context = await self.executor.plan(run.deployment, fix)
        if stall := await risks.will_not_start(context, fix):
            raise NotApplicableError(f"{context.name(fix.dag_id)}: {stall[0]}")
        failed = await context.run(fix)
        for task, child in await risks.child_runs(context, await context.tasks(failed, "failed")):
            if child.state != "failed" or any(
                (each.dag_id, each.run_id) == (child.dag_id, child.run_id) for each in batch
            ):
                raise NotApplicableError(
                    f"{context.name(fix.dag_id)}: a retry would trigger its other DAG a second time. "
                    f"Once that run is green, mark {task.task_id} a success."
                )
        return step, failed

    async def may_start(self, request: FixRequest, step: Step) -> bool:
        """Reads the log of a run whose cause was only presumed, and skips it if it shows another."""
        if not (presumed := step.fix.arguments.get("presumed")):
            return True
        context = self.contexts.new(step.deployment)
        try:
            failed = await context.tasks(await context.run(step.fix), "failed")
        except NotApplicableError:
            failed = []
        if not failed:
            return True  # the re-check says what has become of it
        finding = await context.cause_of(failed[0])
        if finding and finding.cause == presumed:
            return True
        seen = (
            say("Its log shows another cause (`{}`).", finding.cause)
            if finding
            else say("I could not read its log.")
        )
        await self.executor.skip(request, step, seen)
        return False

    def changes(self, found: list[tuple[Step, Run]]) -> list[Text]:
        at_once = self.contexts.settings.bulk_runs_at_once
        changes = [
            say("In each ticked run, the failed tasks and those waiting for them run again."),
            say(
                "One run goes first. If it succeeds, the rest follow: "
                "upstream and oldest first, {} at a time, one per DAG.",
                at_once,
            ),
            say("I stop if one fails again, and skip any that has changed meanwhile."),
        ]
        if presumed := sum("presumed" in step.fix.arguments for step, _ in found):
            changes.append(
                say(
                    "{} only presumed to share the cause: I read the log first.",
                    counted(presumed, "run is", "runs are"),
                )
            )
        return changes

    def line(self, step: Step) -> Text:
        context = self.contexts.new(step.deployment)
        return say("{}, run `{}`: {}", context.name(step.fix.dag_id), step.fix.run_id, step.remark)


def _checkboxes(contexts: dict[str, FixContext], found: list[tuple[Step, Run]]) -> list[Choice]:
    groups = []
    for first in range(0, len(found), _BOXES_IN_A_GROUP):
        group = list(enumerate(found))[first : first + _BOXES_IN_A_GROUP]
        options = {
            str(place): f"{contexts[step.deployment].name(run.dag_id)!s:.54}, {run.run_after:%b %d %H:%M} UTC"
            for place, (step, run) in group
        }
        label = f"Runs {first + 1} to {first + len(group)}" if len(found) > _BOXES_IN_A_GROUP else "Runs"
        groups.append(Choice(_group(first), label, options, initial=tuple(options), several=True))
    return groups


def _group(place: int) -> str:
    return f"runs-{place // _BOXES_IN_A_GROUP}"
