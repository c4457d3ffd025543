"""Retry later: the wait, the signs, the tries, and every reason to stop."""

import json
from datetime import timedelta

import pytest

from bot.core.ports import ChatError
from bot.diagnosis.findings import Fix
from bot.evidence.query import Unreadable
from bot.fixes.buttons import fix_button
from tests.fixes.harness import ANA, BEN, OPERATORS
from tests.fixes.test_bulk import Storm
from tests.fixes.world import log_of
from tests.support.runtime import words_of

DOWN = log_of(
    'OperationalError: connection to server at "warehouse" (10.0.0.5), port 5432 failed: Connection refused'
)
MINUTE = 60


class Outage(Storm):
    def __init__(self, app, *dag_ids):
        super().__init__(app)
        self.error = DOWN
        app.world.log_for = lambda _run, task_id: self.error if task_id == "load" else None
        for dag_id in dag_ids:
            self.fail(dag_id, log=DOWN)

    async def preview(self, **who):
        return await self.app.click(
            fix_button("", "", Fix(remedy="retry-later", arguments={"key": "7"})), **who
        )

    def succeeds(self, dag_id, task_id="load", log=""):
        now = self.app.clock()
        run = self.app.world.add_run(dag_id, start=now, took=timedelta(seconds=5))
        self.app.world.add_task(run, task_id, log=log)


async def test_it_tries_one_run_at_growing_intervals_and_then_the_rest(app, snapshot):
    outage = Outage(app, "orders", "stock", "report")
    form = await outage.preview()
    await app.submit(form)
    await app.wait(5 * MINUTE)
    assert outage.cleared == []
    waiting = app.said
    await app.wait(11 * MINUTE)
    assert outage.cleared == ["orders day_1"]
    await app.wait(6 * MINUTE)
    assert outage.cleared == ["orders day_1"] * 2

    outage.error = None
    await app.wait(40 * MINUTE, every=60)
    assert outage.cleared == ["orders day_1"] * 3 + ["stock day_1", "report day_1"]
    assert ANA not in app.thread[-1], "a success wakes nobody"
    assert "\n\n".join([words_of(form), waiting, app.said, *app.thread]) == snapshot


@pytest.mark.parametrize(
    ("dag_id", "log", "is_a_sign"),
    [
        ("orders", "", True),
        ("stock", "", True),
        ("other", "INFO - Connecting to postgresql://warehouse:5432/sales", True),
        ("other", "INFO - Connection Retrieved 'warehouse'", True),
        ("other", "WARNING - could not reach host warehouse, so the cache is used", False),
        ("other", "INFO - 40 rows for the warehouse team from host warehouse-eu", False),
    ],
)
async def test_a_sign_brings_the_try_forward(app, dag_id, log, is_a_sign):
    outage = Outage(app, "orders", "stock")
    await outage.retry(seconds=MINUTE)
    outage.error = None
    outage.succeeds(dag_id, log=log)
    await app.wait(4 * MINUTE)
    assert outage.cleared == (["orders day_1", "stock day_1"] if is_a_sign else [])


async def test_it_stops_after_the_tries_that_it_promised(start):
    app = await start('[fixes.retry_later]\ntries = 2\ngive_up_after = "20m"')
    outage = Outage(app, "orders", "stock")
    await outage.retry(seconds=30 * MINUTE)
    assert outage.cleared == ["orders day_1"] * 2
    (news,) = app.thread
    assert (ANA in news, "2 runs not mended. I tried 2 times" in news) == (True, True), news


async def test_after_the_deadline_nothing_is_sent(app):
    outage = Outage(app, "orders")
    await outage.retry(seconds=MINUTE)
    app.clock.advance(hours=7)
    app.restart()
    await app.wait(MINUTE)
    assert outage.cleared == []
    assert "had not recovered by" in app.thread[-1]


async def test_it_stops_when_the_cause_changes(app):
    outage = Outage(app, "orders", "stock")
    outage.error = log_of("KeyError: 'amount'")
    await outage.retry(seconds=9 * MINUTE)
    assert outage.cleared == ["orders day_1"]
    assert "now fails for another reason: code-error" in app.thread[-1]


async def test_it_stops_when_the_right_has_gone_but_not_when_slack_cannot_say(app, monkeypatch):
    async def down(*_):
        raise ChatError("unknown", "no answer")

    outage = Outage(app, "orders")
    await outage.retry(seconds=MINUTE)
    with monkeypatch.context() as patch:
        patch.setattr(app.chat, "is_among", down)
        await app.wait(8 * MINUTE, every=120)
    assert (outage.cleared, app.thread) == ([], [])
    app.chat.groups[OPERATORS] = {BEN}
    await app.wait(2 * MINUTE)
    assert outage.cleared == []
    assert "no longer have the right" in app.thread[-1]


async def test_it_can_be_cancelled(app):
    outage = Outage(app, "orders")
    await outage.retry(seconds=MINUTE)
    await app.click(app.message, "Cancel", user=BEN)
    await app.wait(20 * MINUTE)
    assert (outage.cleared, "Cancelled by" in app.said) == ([], True)


@pytest.mark.parametrize(("ticked", "later"), [(("yes",), ["refunds day_1"]), ((), [])])
async def test_later_failures_join_only_if_the_form_said_so(app, ticked, later):
    outage = Outage(app, "orders", "unticked")
    await outage.retry(seconds=MINUTE, later=ticked, **{"runs-0": ("0",)})
    outage.fail("refunds", log=DOWN)
    outage.error = None
    await app.wait(12 * MINUTE)
    assert outage.cleared == ["orders day_1", *later]


async def test_a_run_that_someone_mends_meanwhile_is_left_alone(app):
    outage = Outage(app, "orders")
    await app.apply("retry-later orders", seconds=MINUTE)
    outage.error = None
    await app.apply("retry orders", seconds=10 * MINUTE)
    assert outage.cleared == ["orders day_1"]
    assert not any(ANA in words_of(each.message) for each in app.chat.thread_of(app.chat.top_level[0]))


@pytest.mark.parametrize("line", ["retry later orders", "retry orders later", "rerun orders when it is back"])
async def test_it_can_be_said_in_words(app, line):
    Outage(app, "orders")
    assert (await app.ask(line)).title == "Retry later"


async def test_it_never_overrules_the_settings_or_a_retry_policy(start):
    app = await start('[[fixes.never_retry]]\ndags = "billing"\nreason = "It mails."')
    outage = Outage(app, "billing")
    decision = {"event": "Retry policy decision", "action": "fail", "reason": "not on Sundays"}
    outage.fail("ruled", log=DOWN + json.dumps(decision))
    silent = outage.fail("silent", log=DOWN)
    app.world.change(app.world.task_instances["silent", silent.run_id, "load", -1], max_tries=3)
    assert "must never run twice" in words_of(await app.ask("retry-later billing"))
    for dag_id in ("ruled", "silent"):
        assert "I never overrule that" in words_of(await app.ask(f"retry-later {dag_id}"))


async def test_switching_retry_off_switches_it_off(start):
    app = await start('fixes.off = "retry"')
    Outage(app, "orders")
    assert "switched off" in words_of(await app.ask("retry-later orders"))


async def test_a_crash_at_any_moment_sends_no_try_twice(start):
    app = await start('[fixes.retry_later]\ntries = 2\ngive_up_after = "8m"')
    moments, has_died = 0, True

    async def confirm_and_watch(form):
        await app.submit(form)
        await app.wait(480, every=120)

    while has_died:
        outage = Outage(app, f"orders_{moments}")
        app.world.writes.clear()
        has_died = await app.dying_after(moments, confirm_and_watch(await outage.preview()))
        await app.wait(960, every=120)
        (entry,) = await app.audit(dag_id=f"orders_{moments}")
        known = [step for step in entry.steps if step.state in ("expected", "failed")]
        assert len(known) == len(outage.cleared) <= 2, moments
        assert entry.request.state in ("previewed", "failed"), moments
        moments += 1
    assert moments > 8


async def test_it_keeps_waiting_when_a_colleagues_retry_fails(app):
    outage = Outage(app, "orders")
    await outage.retry(seconds=MINUTE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(app.world, "work", lambda: None)  # their try takes a few minutes
        await app.apply("retry orders", seconds=3 * MINUTE)
    await app.wait(MINUTE)
    outage.error = None
    await app.wait(10 * MINUTE)
    assert outage.cleared == ["orders day_1"] * 2


async def test_a_restricted_dag_does_not_join_later(start):
    app = await start('[[fixes.readers]]\ndags = "payroll"\nwho = "U0PAYROLL1"')
    outage = Outage(app, "orders")
    await outage.retry(seconds=MINUTE, later=("yes",))
    outage.fail("payroll", log=log_of("KeyError: 'salary'"))
    outage.error = None
    await app.wait(12 * MINUTE)
    assert outage.cleared == ["orders day_1"]
    assert "payroll" not in " ".join([app.said, *app.thread])


async def test_a_log_that_never_comes_holds_up_no_other_run(start):
    app = await start('[fixes.retry_later]\ntries = 2\ngive_up_after = "20m"')
    outage = Outage(app, "orders")
    outage.fail("lost", day=2, presumed=True, log=Unreadable("failed", "HTTP 500"))
    outage.fail("lost", day=3, log=DOWN)
    outage.fail("stock", day=4, log=DOWN)
    outage.error = None
    await outage.retry(seconds=10 * MINUTE)
    assert sorted(outage.cleared) == ["lost day_3", "orders day_1", "stock day_4"]
    await app.wait(12 * MINUTE, every=120)
    assert "1 run not mended" in app.thread[-1]
