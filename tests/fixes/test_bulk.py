from datetime import UTC, datetime

import pytest

from bot.airflow.model import Asset
from bot.core.blocks import Choice
from bot.fixes.bulk.procedure import FailedRun
from tests.fixes.harness import GUEST
from tests.fixes.world import RESET, log_of
from tests.support.runtime import words_of


class Storm:
    def __init__(self, app):
        self.app, app.failed_runs = app, []

    def fail(self, dag_id, day=1, presumed=False, log=RESET):
        date = datetime(2026, 2, day, tzinfo=UTC)
        run = self.app.world.add_past_run(dag_id, "failed", date=date, log=log, run_id=f"day_{day}")
        self.app.failed_runs.append(FailedRun("default", dag_id, run.run_id, presumed, "network"))
        return run

    async def preview(self, **who):
        return await self.app.click(self.app.fixes.bulk_retry_button("7"), **who)

    async def retry(self, seconds=900, **ticked):
        assert await self.app.submit(await self.preview(), **ticked) is None
        await self.app.wait(seconds)

    @property
    def cleared(self):
        return [f"{clear.dag_id} {clear.run_id}" for _, clear in self.app.world.writes]


@pytest.fixture
def storm(app):
    return Storm(app)


async def test_a_canary_goes_first_then_upstream_and_oldest_first(app, storm, snapshot):
    for dag_id, day in (("report", 1), ("orders", 3), ("orders", 2), ("stock", 4)):
        storm.fail(dag_id, day)
    feed = Asset(
        uri="orders", name="orders", asset_id=1, producers=(("orders", "publish"),), consumers=("report",)
    )
    app.world.assets.append(feed)
    form = await storm.preview()

    await app.submit(form)
    await app.wait(30)
    assert storm.cleared == ["orders day_2"]
    under_way = app.said
    await app.wait(900)

    assert storm.cleared == ["orders day_2", "orders day_3", "stock day_4", "report day_1"]
    assert app.world.runs["report", "day_1"].start > app.world.runs["orders", "day_3"].end
    assert "\n\n".join([words_of(form), under_way, app.said, *app.thread]) == snapshot
    assert len(await app.audit(dag_id="stock")) == 1


async def test_the_rate_is_bounded(start):
    storm = Storm(await start("fixes.bulk_runs_at_once = 3"))
    for number in range(12):
        storm.fail(f"dag_{number}")
    await storm.retry()
    assert (len(set(storm.cleared)), storm.app.world.most_active) == (12, 3)


async def test_it_stops_when_the_canary_fails_and_can_be_resumed(app, storm):
    for day in (1, 2, 3):
        storm.fail("orders", day)
    app.world.log_for = lambda run, _: RESET if run.run_id == "day_1" else None
    await storm.retry()
    assert storm.cleared == ["orders day_1"]
    assert "load failed again. The rest were not retried." in app.thread[0]
    assert not await app.caused("orders", "day_1", app.world.runs["orders", "day_1"].end)

    await app.click(app.message, "Resume")
    await app.wait()
    assert storm.cleared == ["orders day_1", "orders day_2", "orders day_3"]


async def test_only_ticked_runs_that_the_person_has_rights_to_are_retried(start):
    app = await start(
        f'[[fixes.allow]]\nwho = "{GUEST}"\ndags = "shop_*"\n'
        '[[fixes.never_retry]]\ndags = "shop_pay"\nreason = "It pays."'
    )
    storm = Storm(app)
    for day, dag_id in enumerate(("shop_a", "shop_b", "shop_pay", "ledger"), 1):
        storm.fail(dag_id, day)
    form = await storm.preview(user=GUEST)
    [boxes] = [block for block in form.blocks if isinstance(block, Choice)]
    assert [label.split(",")[0] for label in boxes.options.values()] == ["shop_a", "shop_b"]
    assert "It pays." in words_of(form)

    form = await app.submit(form, GUEST, **{boxes.name: ()})
    assert "Tick at least one run" in words_of(form)
    await app.submit(form, GUEST, **{boxes.name: ("1",)})
    await app.wait()
    assert storm.cleared == ["shop_b day_2"]


async def test_the_preview_names_no_dag_that_the_person_may_not_read(start):
    rules = f'[[fixes.allow]]\nwho = "{GUEST}"\ndags = "shop"\n'
    rules += '[[fixes.readers]]\nwho = "S0HR"\ndags = "payroll"'
    storm = Storm(await start(rules))
    for dag_id in ("shop", "payroll"):
        storm.fail(dag_id)
    preview = words_of(await storm.preview(user=GUEST))
    assert "Left out (1)" in preview
    assert "payroll" not in preview


async def test_a_presumed_run_is_read_first_and_a_changed_one_is_skipped(app, storm):
    storm.fail("alike", 1, presumed=True)
    storm.fail("unlike", 2, presumed=True, log=log_of("KeyError: 'price'"))
    mended = storm.fail("mended", 3)
    await app.submit(await storm.preview())
    for task in app.world.of_run("mended", mended.run_id):
        app.world.change(task, state="success")
    await app.wait()
    assert storm.cleared == ["alike day_1"]
    assert "unlike, run day_2: Its log shows another cause (code-error)" in app.said
    assert "mended, run day_3: There is nothing to retry" in app.said


async def test_a_run_that_was_retried_alone_meanwhile_is_not_retried_again(app, storm):
    storm.fail("orders")
    app.world.log_for = lambda *_: RESET
    form = await storm.preview()
    await app.apply("retry orders")
    await app.submit(form)
    await app.wait()
    assert storm.cleared == ["orders day_1"]
    assert "Another fix was applied to it" in app.said


async def test_two_confirmations_and_a_crash_at_any_moment_retry_no_run_twice(app):
    moments, has_died = 0, True

    async def confirm_and_watch(form):
        await app.submit(form)
        await app.wait(360, every=60)

    while has_died:
        storm = Storm(app)
        app.world.writes.clear()
        runs = [storm.fail(f"orders_{moments}", day) for day in (1, 2)]
        forms = [await storm.preview() for _ in range(2)]
        has_died = await app.dying_after(moments, confirm_and_watch(forms[0]))
        await app.submit(forms[1])
        await app.wait(900, every=100)
        green = sum(app.world.runs[run.dag_id, run.run_id].state == "success" for run in runs)
        assert len(set(storm.cleared)) == len(storm.cleared) == green, moments
        assert f"{green} succeeded" in app.said if green else "succeeded" not in app.said, moments
        moments += 1
    assert moments > 8
