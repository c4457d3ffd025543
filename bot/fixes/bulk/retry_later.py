"""Waits until what the runs failed on has recovered, and then retries them as a bulk retry does.

A try that fails in the same way is kept as "expected", and a new step waits in its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.access.readers import DeniedError, UncheckedError
from bot.access.restrictions import hidden_among, shown_behind
from bot.airflow.model import Run
from bot.core.blocks import Block, Buttons, Choice, Message, Note, Paragraph
from bot.core.text import Text, counted, join, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.history import is_finished
from bot.fixes.action import TypedFix
from bot.fixes.actions.retry import Retry
from bot.fixes.batch import ICONS, control_button, delay_notice, progress, state_counts
from bot.fixes.bulk.causes import NotYetKnownError, OtherCauseError, causes_of, failed_in
from bot.fixes.bulk.lineage import dag_key
from bot.fixes.bulk.procedure import MOST_RUNS, BulkRetry, FailedRun
from bot.fixes.bulk.signs import look_for_a_sign
from bot.fixes.context import NotApplicableError
from bot.fixes.executor import ChangedError
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, FixRequest, RequestState, Step, in_state
from bot.fixes.procedure import Inputs, Proposal
from bot.store.database import Transaction

LOOK_EVERY = timedelta(minutes=1)
_LATER = "later"  # the form's box, and the argument that a tick leaves on the steps


@dataclass(frozen=True)
class _Wait:
    """Where the waiting stands, going by the steps alone."""

    failures: int  # of the run that was tried most
    since: datetime  # the latest of those, or the confirmation
    next_try: datetime
    deadline: datetime
    has_recovered: bool


class RetryLater(BulkRetry, TypedFix):
    id = "retry-later"
    label = "Retry later"
    permission = ("retry-later", Retry.id)
    example = Retry.example
    purpose = "retry when an outage is over"
    phrases = (
        r"(?:re-?(?:run|try)|try)"
        r"(?: later (.*)|(?: (.*?))?? (?:again )?(?:later|when it (?:recovers|is back)))"
    )

    def title(self, request: FixRequest) -> Text:
        return say("The later retry of {}", request.what)

    def current(self, steps: list[Step]) -> list[Step]:
        return list({_run_key(step.deployment, step.fix): step for step in steps}.values())

    async def authorize(self, user: str, deployment: str, fix: Fix) -> None:
        await super().authorize(user, deployment, fix)
        if fix.dag_id:
            await self.authorize_run(user, deployment, fix.dag_id)

    async def propose(self, user: str, deployment: str, fix: Fix) -> Proposal:
        if "key" in fix.arguments:
            failed = await self.failed_runs(fix)
            proposal = await self.propose_runs(user, fix, failed)
            option = {"yes": "Also runs that fail under this alert while I wait"}
            box = Choice(_LATER, "Later failures", option, initial=("yes",), several=True)
            proposal = replace(proposal, blocks=(*proposal.blocks, box))
        else:
            fix = await Retry().resolve(self.contexts.new(deployment), fix)
            failed = [
                FailedRun(
                    deployment, fix.dag_id or "", fix.run_id or "", False, "", fix.task_id, fix.map_index
                )
            ]
            proposal = await self.propose_runs(user, fix, failed, f"{self.id}/{_run_key(deployment, fix)}")
        settings = self.contexts.settings.retry_later
        promised = {"tries": settings.tries, "seconds": settings.give_up_after.total_seconds()}
        seen = list({_run_key(each.deployment, each) for each in failed})
        return replace(proposal, memory=proposal.memory | promised | {"seen": seen})

    async def recheck(self, user: str, request: FixRequest, steps: list[Step], inputs: Inputs) -> list[Step]:
        if request.fix.dag_id and not await failed_in(self.contexts.new(request.deployment), request.fix):
            raise ChangedError("It changed in Airflow after the preview.")
        later = {_LATER: "yes"} if "yes" in inputs.get(_LATER, ()) else {}
        return [step.with_arguments(later) for step in await super().recheck(user, request, steps, inputs)]

    async def advance(self, request: FixRequest, steps: list[Step]) -> None:
        if request.state != "running":
            return
        try:
            reason = (
                request.remark if request.memory.get("has_given_up") else await self._advance(request, steps)
            )
        except (UncheckedError, NotYetKnownError):
            return  # Slack or the log may answer next time
        if reason:
            await self._give_up(request, reason)

    async def conclude(self, transaction: Transaction, request: FixRequest, steps: list[Step]) -> None:
        if request.state == "cancelled":
            await super().conclude(transaction, request, steps)
            return
        steps, has_given_up = self.current(steps), request.memory.get("has_given_up")
        left = [step for step in steps if step.state != "worked" and not step.before.get("is_mended")]
        has_worked = not (has_given_up or left)
        state: RequestState = "worked" if has_worked else "failed"
        if not await self.store.end(transaction, request, state, request.remark if has_given_up else Text()):
            return
        news = say("✅ {} has ended: {}.", self.title(request), state_counts(steps))
        if not has_worked:  # only then is the person woken
            why = request.remark if has_given_up else self.line(left[0])
            template = "🛑 {}, I have stopped, with {} not mended. {} I will not try again unless you ask."
            news = say(template, request.confirmer, counted(len(left), "run"), why)
        await self.store.announce(transaction, request, Message(news))

    def render(self, request: FixRequest, steps: list[Step]) -> Message:
        wait, steps = self._wait(request, steps), self.current(steps)
        # A full bar would read as done where it gave up.
        has_a_bar = len(steps) > 1 and not request.memory.get("has_given_up")
        blocks: list[Block] = [progress(steps) if has_a_bar else Paragraph(state_counts(steps))]
        blocks += delay_notice(request, steps)
        if request.remark:
            blocks.append(Paragraph(request.remark))
        is_waiting = request.state == "running" and bool(in_state(steps, "waiting"))
        if is_waiting and not (wait.has_recovered or in_state(steps, *IN_FLIGHT)):
            template = (
                "I am waiting for a sign of recovery. With none, try {} of {} is at {}. I give up at {}."
            )
            times = (wait.failures + 1, request.memory["tries"], wait.next_try, wait.deadline)
            blocks.append(Paragraph(say(template, *times)))
        blocks += [
            *self.notable(request, steps),
            Note(say("Confirmed by {}", request.confirmer)),
        ]
        if is_waiting:
            blocks.append(Buttons((control_button(request, "cancel"),)))
        return Message(say("{} *Retry later: {}*", ICONS[request.state], request.what), tuple(blocks))

    def heading(self, runs_of_dags: Text) -> Text:
        return say("Retry {}, once it recovers", runs_of_dags)

    def changes(self, found: list[tuple[Step, Run]]) -> list[Text]:
        settings = self.contexts.settings.retry_later
        first = _pause(settings.give_up_after, settings.tries, 0)
        rest = say(
            "When one succeeds, the rest follow, {} at a time.", self.contexts.settings.bulk_runs_at_once
        )
        return [
            say("Nothing yet. I wait for the same task, or one on the same host or connection, to succeed."),
            say("With no such sign, I try one run after {}, and double the wait each time.", first),
            join(
                [
                    say("A try runs the failed tasks again, and those waiting for them."),
                    rest if found[1:] else "",
                ],
                " ",
            ),
            say(
                "I stop and tell you after {}, after {}, or if the cause changes.",
                settings.give_up_after,
                counted(settings.tries, "failed try", "failed tries"),
            ),
        ]

    async def plan_run(self, user: str, run: FailedRun, batch: Sequence[FailedRun] = ()) -> tuple[Step, Run]:
        """Hours may pass, so the re-check compares the cause, and not the run's state at the preview."""
        step, found = await super().plan_run(user, run, batch)
        context = self.contexts.new(run.deployment)
        causes = [run.cause] if run.presumed else await causes_of(context, step.fix)
        tasks = (each.task_id for each in await failed_in(context, step.fix))
        step = step.with_arguments({"causes": " ".join(causes), "tasks": " ".join(tasks)})
        return replace(step, basis=None, previewed_turn=None), found

    async def may_start(self, request: FixRequest, step: Step) -> bool:
        await self.authorize_run(request.confirmed_by or "", step.deployment, step.fix.dag_id)
        context, can_wait = self.contexts.new(step.deployment), self._has_time(request)
        try:
            if not await failed_in(context, step.fix):
                if can_wait and not is_finished(await context.run(step.fix)):
                    return False  # someone else is retrying it, which may fail too
                values = {"remark": say("Someone else has retried it."), "before": {"is_mended": True}}
                await self.store.move(request, step, "waiting", "skipped", **values)
                return False
            await self._require_same_cause(step)
        except NotYetKnownError:
            if not can_wait:
                await self.executor.skip(request, step, say("I could not read its log."))
            return False
        except NotApplicableError as error:
            await self.executor.skip(request, step, error)
            return False
        return True

    async def _advance(self, request: FixRequest, steps: list[Step]) -> Text | None:
        """Returns the reason to give up, if there is one."""
        live, wait, now = self.current(steps), self._wait(request, steps), self.store.clock()
        if wrong := in_state(live, *WENT_WRONG):
            if wrong[0].state != "failed" or _tries_of(wrong[0], steps) >= request.memory["tries"]:
                tries = counted(_tries_of(wrong[0], steps), "time")
                return say("I tried {}. {}", tries, self.line(wrong[0]))
            await self._wait_again(request, wrong[0])
            return await self._advance(*await self.store.load(request.token) or (request, []))
        if not wait.has_recovered and in_state(live, *IN_FLIGHT):
            return None
        try:
            waiting = in_state(live, "waiting")
            if waiting and now >= wait.deadline and not wait.has_recovered:
                return say("It had not recovered by {}.", wait.deadline)
            await self._adopt(request, live, is_last=wait.has_recovered)
            if wait.has_recovered:
                await self.start_in_order(request, live, self.contexts.settings.bulk_runs_at_once)
            elif waiting and await self._is_time(request, waiting, wait):
                await self.start_in_order(request, live, 1)
        except UncheckedError:
            raise
        except DeniedError:
            return say("You no longer have the right to retry them.")
        except OtherCauseError as error:
            return say("{}", error)
        return None

    async def _is_time(self, request: FixRequest, waiting: list[Step], wait: _Wait) -> bool:
        now, memory, first = self.store.clock(), request.memory, waiting[0]
        is_due, looked_at = now >= wait.next_try, request.remembered_time("looked_at") or wait.since
        is_unchecked = wait.failures and memory.get("checked") != wait.failures
        if not (is_due or is_unchecked) and abs(now - looked_at) < LOOK_EVERY:
            return False
        await self.store.note(request, looked_at=now.isoformat())
        await self.authorize_run(request.confirmed_by or "", first.deployment, first.fix.dag_id)
        context = self.contexts.new(first.deployment)
        try:
            failed = await failed_in(context, first.fix)
            if not (failed or is_due or is_finished(await context.run(first.fix))):
                return False  # someone else's retry is no sign until it has worked
            if is_unchecked:
                await self._require_same_cause(first)
                await self.store.note(request, checked=wait.failures)
        except OtherCauseError:
            raise
        except NotApplicableError:
            return True  # the re-check says what has become of it
        if is_due or not failed:
            return True
        # A sign that came just after a failed try would use up the tries in minutes.
        if wait.failures and now - wait.since < self._pause(request, 0):
            return False
        read, since = memory.get("logs_read", []), max(each.end or wait.since for each in failed)
        alike = {f"{e.fix.dag_id}/{task}" for e in waiting for task in e.fix.arguments["tasks"].split()}
        sign = await look_for_a_sign(context, failed[0], alike, since, read)
        await self.store.note(request, logs_read=[*read, *sign.logs_read])
        if sign.words:
            await self.store.update(request, say("{}", sign.words))
        return bool(sign.words)

    async def _require_same_cause(self, step: Step) -> None:
        context = self.contexts.new(step.deployment)
        others = set(await causes_of(context, step.fix)) - set(step.fix.arguments["causes"].split())
        if others:
            raise OtherCauseError(
                f"{context.name(step.fix.dag_id)} now fails for another reason: {min(others)}."
            )

    async def _adopt(self, request: FixRequest, live: list[Step], *, is_last: bool) -> None:
        """Adds the runs that have failed under the alert since, if the form said so, until it recovers."""
        memory, arguments = request.memory, live[0].fix.arguments
        if _LATER not in arguments or memory.get("is_closed"):
            return
        seen, upstream = set(memory["seen"]), dict(memory["upstream"])
        steps: list[Step] = []
        for run in await self.failed_runs(request.fix):
            if (key := _run_key(run.deployment, run)) not in seen and len(live) + len(steps) < MOST_RUNS:
                try:
                    await self._require_showable(run, live)
                    step, _ = await self.plan_run(request.confirmed_by or "", replace(run, presumed=True))
                    steps.append(step.with_arguments(arguments | step.fix.arguments))
                    upstream.setdefault(dag_key(step), [])
                except UncheckedError:
                    raise
                except (DeniedError, NotApplicableError):
                    pass  # it stays listed under its alert
                seen.add(key)
        if len(seen) == len(memory["seen"]) and not is_last:
            return
        async with self.store.transaction() as transaction:
            await self.store.remember(
                transaction, request, {"seen": sorted(seen), "upstream": upstream, "is_closed": is_last}
            )
            await self.store.add_steps(transaction, request, steps)
            await self.store.show(transaction, request)

    async def _require_showable(self, run: FailedRun, live: list[Step]) -> None:
        """The request's message names its runs, in a channel that may not hear of a restricted DAG."""
        if any((step.deployment, step.fix.dag_id) == (run.deployment, run.dag_id) for step in live):
            return
        settings, deployment = self.rights.access.settings, self.contexts.fleet.named(run.deployment)
        if await hidden_among(settings, deployment, [run.dag_id], shown_behind(settings, run.deployment, ())):
            raise NotApplicableError("Only some people may read about it.")

    async def _wait_again(self, request: FixRequest, step: Step) -> None:
        again = Step(deployment=step.deployment, fix=step.fix, target=step.target)
        async with self.store.transaction() as transaction:
            if await self.store.change_step(transaction, step, "failed", state="expected"):
                await self.store.add_steps(transaction, request, [again])
                await self.store.change_request(transaction, request, ("running",), remark=Text())
                await self.store.show(transaction, request)

    async def _give_up(self, request: FixRequest, reason: Text) -> None:
        await self.store.update(request, reason, has_given_up=True)
        _, steps = await self.store.load(request.token) or (request, [])
        for step in in_state(steps, "waiting"):
            await self.executor.skip(request, step, Text())

    def _wait(self, request: FixRequest, steps: list[Step]) -> _Wait:
        began, failed = request.confirmed_at or request.asked_at, in_state(steps, "expected")
        failures = max((_tries_of(step, failed) for step in failed), default=0)
        since = max((step.ended_at or began for step in failed), default=began)
        deadline = began + timedelta(seconds=request.memory["seconds"])
        shortest = self._pause(request, 0)
        last_chance = deadline - shortest
        return _Wait(
            failures=failures,
            since=since,
            next_try=max(min(since + self._pause(request, failures), last_chance), since + shortest),
            deadline=deadline,
            has_recovered=any((e.sent_at or began) >= since for e in in_state(steps, "worked", "recovering")),
        )

    def _has_time(self, request: FixRequest) -> bool:
        return self.store.clock() < self._wait(request, []).deadline

    def _pause(self, request: FixRequest, failures: int) -> timedelta:
        return _pause(timedelta(seconds=request.memory["seconds"]), request.memory["tries"], failures)


def _pause(give_up_after: timedelta, tries: int, failures: int) -> timedelta:
    """Each is twice the one before, and together they fit into the time that was promised."""
    return give_up_after / (1 << (tries - failures))


def _run_key(deployment: str, run: Fix | FailedRun) -> str:
    return f"{deployment}/{run.dag_id}/{run.run_id}"


def _tries_of(step: Step, steps: list[Step]) -> int:
    return sum(each.target == step.target for each in steps)
