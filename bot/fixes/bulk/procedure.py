"""Retries the runs of a grouped incident: one as a canary, then upstream and oldest first."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.airflow.model import Run
from bot.core.blocks import Block, Bullets, Buttons, Choice, Message, Note, Paragraph
from bot.core.errors import UserError
from bot.core.text import Text, code, counted, listing, person, say
from bot.diagnosis.findings import Fix
from bot.fixes import commits, risks
from bot.fixes.actions import ACTIONS
from bot.fixes.batch import (
    ICONS,
    Batch,
    ended_since_start,
    first_few,
    hold_up,
    last_start,
    progress,
    steering,
)
from bot.fixes.bulk.lineage import dag_key, upstream_among
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, Order, Step, among
from bot.fixes.procedure import Inputs, Proposal, section

BULK_RETRY = "bulk-retry"
MOST_RUNS = 300
_BOXES_IN_A_GROUP = 10
_READ_AT_ONCE = 4
_RISKS = (
    say("Where later runs have finished, these run out of order. Untick DAGs that keep a checkpoint."),
    say("The process of a zombie, or a remote job, may still be running."),
)


@dataclass(frozen=True)
class OwedRun:
    deployment: str
    dag_id: str
    run_id: str
    presumed: bool  # its own log was not read, so it only seems to share the cause
    cause: str


RunSource = Callable[[str], Awaitable[Sequence[OwedRun]]]


@dataclass
class Bulk(Batch):
    source: RunSource | None = None

    def label(self, fix: Fix) -> str:
        return "Retry runs"

    def right_for(self, fix: Fix) -> str:
        return "retry"

    def title(self, order: Order) -> Text:
        return say("The retry of {}", order.what)

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        """The right to each run is checked as that run is previewed, and again as it is confirmed."""
        await self.rights.require_some_right(user, "retry")

    async def authorize_steering(self, user: str, order: Order, steps: list[Step]) -> None:
        for deployment, dag_id in dict.fromkeys((step.deployment, step.fix.dag_id) for step in steps):
            await self.rights.require_right(user, "retry", self.sites.look_at(deployment), dag_id)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        scope = f"{BULK_RETRY}/{fix.arguments['key']}"
        replaces, warning = await self.to_replace(user, scope)
        owed = list(dict.fromkeys(await self.source(fix.arguments["key"]) if self.source else ()))
        found, left_out = await self._plan_each(user, owed)
        if not found:
            reason = f" For example: {left_out[0]}" if left_out else ""
            raise NotApplicableError(f"None of this incident's runs is left for you to retry.{reason}")
        sites = {step.deployment: self.sites.look_at(step.deployment) for step, _ in found}
        upstream = await upstream_among(sites, [step for step, _ in found])
        found.sort(key=lambda each: (len(upstream[dag_key(each[0])]), each[1].run_after))
        names = list(dict.fromkeys(str(sites[step.deployment].name(step.fix.dag_id)) for step, _ in found))
        codes = [await commits.of_run(sites[step.deployment], run) for step, run in found]
        code_lines = commits.lines_for_many(codes) or [say("The code is each DAG's latest.")]
        blocks = (
            Paragraph(say("*Retry up to {} of {}*", counted(len(found), "run"), counted(len(names), "DAG"))),
            *warning,
            *section("What will change", [*self._changes(found), *code_lines]),
            *section("Risks", _RISKS),
            *section(f"Left out ({len(left_out)})", first_few(left_out)),
            *commits.choice_for_many(codes),
            *_boxes(sites, found),
        )
        what = say("runs of {}", listing(map(code, names), most=2))
        steps = tuple(step for step, _ in found)
        return Proposal(
            fix=fix,
            what=what,
            blocks=blocks,
            steps=steps,
            scope=scope,
            memory={"upstream": upstream, "replaces": replaces},
        )

    async def recheck(self, user: str, order: Order, steps: list[Step], inputs: Inputs) -> list[Step]:
        """Each run is re-checked when its turn comes."""
        ticked = [
            step for place, step in enumerate(steps) if str(place) in inputs.get(_group(place), (str(place),))
        ]
        if not ticked:
            raise UserError("Tick at least one run.")
        await self.authorize_steering(user, order, ticked)
        return commits.as_chosen(ticked, inputs)

    async def advance(self, order: Order, steps: list[Step]) -> None:
        if order.state != "running" or not among(steps, "waiting"):
            return
        if wrong := among(ended_since_start(order, steps), *WENT_WRONG):
            await self.stop(order, say("{} The rest were not retried.", self._line(wrong[0])))
            return
        in_flight = among(steps, *IN_FLIGHT)
        has_sung = any(
            step.sent_at and step.sent_at >= last_start(order)
            for step in among(steps, "worked", "recovering")
        )
        room = (self.journal.runtime.settings.fixes.bulk_runs_at_once if has_sung else 1) - len(in_flight)
        ahead = {dag_key(step) for step in in_flight}
        for step in among(steps, "waiting"):
            if room <= 0:
                return
            must_wait = ahead & {dag_key(step), *order.memory["upstream"][dag_key(step)]}
            if not must_wait and not (
                await self._belongs(order, step) and await self.stepper.start(order, step)
            ):
                continue
            room -= not must_wait
            ahead.add(dag_key(step))

    async def draw(self, order: Order, steps: list[Step]) -> Message:
        blocks: list[Block] = [progress(steps), *hold_up(order, steps)]
        if order.remark:
            blocks.append(Paragraph(order.remark))
        elif order.state == "running" and not among(steps, "worked", "recovering"):
            blocks.append(Paragraph(say("One run goes first. The rest follow if it succeeds.")))
        if notable := [
            step for step in among(steps, *WENT_WRONG, "skipped") if str(step.remark) not in str(order.remark)
        ]:
            blocks.append(Bullets(tuple(first_few([self._line(step) for step in notable]))))
        blocks.append(Note(say("Started by {}", person(order.confirmed_by or ""))))
        if buttons := steering(order, steps):
            blocks.append(Buttons(buttons))
        return Message(say("{} *Retry of {}*", ICONS[order.state], order.what), tuple(blocks))

    async def _plan_each(self, user: str, owed: list[OwedRun]) -> tuple[list[tuple[Step, Run]], list[Text]]:
        found: list[tuple[Step, Run]] = []
        left_out: list[Text] = []
        unread = iter(owed)

        async def work() -> None:
            for each in unread:
                if len(found) >= MOST_RUNS:
                    left_out.append(say("Runs past the first {}. Ask again when these are done.", MOST_RUNS))
                    return
                try:
                    found.append(await self._plan(user, each))
                except UserError as error:
                    left_out.append(say("{}", error))

        await asyncio.gather(*(work() for _ in range(_READ_AT_ONCE)))
        return found, list(dict.fromkeys(left_out))

    async def _plan(self, user: str, owed: OwedRun) -> tuple[Step, Run]:
        retry, site = ACTIONS["retry"], self.sites.look_at(owed.deployment)
        presumed = {"presumed": owed.cause} if owed.presumed else {}
        fix = Fix(remedy="retry", dag_id=owed.dag_id, run_id=owed.run_id, arguments=presumed)
        await self.rights.require_reader(user, site, owed.dag_id)  # its refusal does not name the DAG
        await self.rights.require_right(user, "retry", site, owed.dag_id)
        target = f"{owed.deployment}/{retry.target(fix)}"
        turn = await self.stepper.turn_of(target)
        plan = await retry.plan(site, fix)
        if stall := await risks.will_not_start(site, fix):
            raise NotApplicableError(f"{site.name(fix.dag_id)}: {stall[0]}")
        step = Step(deployment=owed.deployment, fix=fix, target=target, previewed_turn=turn, basis=plan.basis)
        return step, await site.run(fix)

    async def _belongs(self, order: Order, step: Step) -> bool:
        if not (presumed := step.fix.arguments.get("presumed")):
            return True
        site = self.sites.look_at(step.deployment)
        try:
            failed = await site.tasks(await site.run(step.fix), "failed")
        except NotApplicableError:
            failed = []
        if not failed:
            return True  # the re-check says what has become of it
        finding = await site.cause_of(failed[0])
        if finding and finding.cause == presumed:
            return True
        seen = (
            say("Its log shows another cause (`{}`).", finding.cause)
            if finding
            else say("I could not read its log.")
        )
        await self.stepper.skip(order, step, seen)
        return False

    def _changes(self, found: list[tuple[Step, Run]]) -> list[Text]:
        at_once = self.journal.runtime.settings.fixes.bulk_runs_at_once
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

    def _line(self, step: Step) -> Text:
        site = self.sites.look_at(step.deployment)
        return say("{}, run `{}`: {}", site.name(step.fix.dag_id), step.fix.run_id, step.remark)


def _boxes(sites: dict[str, FixContext], found: list[tuple[Step, Run]]) -> list[Choice]:
    groups = []
    for first in range(0, len(found), _BOXES_IN_A_GROUP):
        group = list(enumerate(found))[first : first + _BOXES_IN_A_GROUP]
        options = {
            str(place): f"{sites[step.deployment].name(run.dag_id)!s:.54}, {run.run_after:%b %d %H:%M} UTC"
            for place, (step, run) in group
        }
        label = f"Runs {first + 1} to {first + len(group)}" if len(found) > _BOXES_IN_A_GROUP else "Runs"
        groups.append(Choice(_group(first), label, options, initial=tuple(options), several=True))
    return groups


def _group(place: int) -> str:
    return f"runs-{place // _BOXES_IN_A_GROUP}"
