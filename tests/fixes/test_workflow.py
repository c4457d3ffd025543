"""Holds every fix to the one path: rights, preview, confirm, re-check, once, verify, audit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from typing import get_args

import pytest

from bot.airflow.model import Schedule
from bot.settings.fix_ids import FixId
from bot.store.jobs import jobs
from tests.fixes.harness import ANA, BEN, GUEST, OPERATORS
from tests.support.runtime import words_of

MARCH_1 = datetime(2026, 3, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Case:
    line: str  # {} is the name of the DAG or pool
    stage: Callable
    spoil: Callable  # what someone else does in Airflow, after which the preview is wrong
    version: str = "3.3.2"
    writes: int = 1
    toml: str = ""

    @property
    def fix(self):
        return self.line.split()[0]

    def __str__(self):
        return f"{self.fix}-on-{self.version[0]}"


def failed(world, name):
    world.add_past_run(name, "failed")


def hung(world, name):
    world.add_past_run(name, "running", ("success", "running", "none"))


def timed_out(world, name):
    world.add_past_run(name, "failed", ("success", "skipped", "none"))


def idle(world, name):
    world.add_pipeline(name)


def custom_timetable(world, name):
    world.change(world.add_pipeline(name), schedule=Schedule(kind="other"))


def ran_again(world, name):
    for task in world.of_run(name, "nightly"):
        world.change(task, try_number=task.try_number + 1, max_tries=task.max_tries + 1)
    world.change(world.runs[name, "nightly"], start=world.now())


def mended(world, name):
    for task in world.of_run(name, "nightly"):
        world.change(task, state="success")


def toggled(world, name):
    world.change(world.dags[name], is_paused=not world.dags[name].is_paused)


def filled(world, name):
    world.add_past_run(name, "success", date=MARCH_1)


CASES = [
    Case("retry {}", failed, ran_again),
    Case("retry-later {}", failed, mended, toml='fixes.retry_later.give_up_after = "20m"'),
    Case("clear-run {}", failed, ran_again),
    Case("resume {}", timed_out, ran_again),
    Case("restart {}", hung, ran_again),
    Case("restart {}", hung, ran_again, "2.11.2", writes=2),
    Case("mark-success {}", failed, ran_again),
    Case("mark-failed {}", hung, ran_again),
    Case("trigger {} 2026-03-01", idle, filled),
    Case("pause {}", idle, toggled),
    Case("unpause {}", lambda world, name: world.add_pipeline(name, is_paused=True), toggled),
    Case(
        "resize-pool {} 9",
        lambda world, name: world.add_pool(name, 2),
        lambda world, name: world.add_pool(name, 3),
    ),
    Case("reparse {}", idle, lambda world, name: world.change(world.dags[name], file="moved.py")),
    Case("backfill {} 2026-02-28 2026-03-01", custom_timetable, filled),
    Case("backfill {} 2026-02-28 2026-03-01", idle, filled, "2.11.2", writes=2),
]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    return request.param


@pytest.fixture
def staged(start, case):
    async def stage(**options):
        app = await start(case.toml, version=case.version, **options)
        case.stage(app.world, "sales")
        return app

    return stage


@pytest.fixture
def line(case):
    return case.line.format("sales")


async def outcomes(app):
    return [entry.outcome for entry in await app.audit()]


def test_every_fix_has_a_case():
    assert {case.fix for case in CASES} == set(get_args(FixId))


async def test_it_is_previewed_applied_verified_and_audited(staged, case, line, snapshot):
    app = await staged()
    form = await app.ask(line)
    await app.wait(60)
    assert (app.world.writes, app.chat.sent) == ([], [])

    assert await app.submit(form) is None
    await app.wait()

    assert len(app.world.writes) == case.writes
    assert "\n\n".join([words_of(form), app.said, *app.thread]) == snapshot
    [entry] = await app.audit()
    assert (entry.request.asked_by, entry.request.confirmed_by, entry.outcome) == (ANA, ANA, "worked")
    assert "What will change" in entry.request.preview
    for step in entry.steps:
        if step.fix.run_id:
            assert f"confirmed by name of {ANA}" in app.world.notes["sales", step.fix.run_id][0]


async def test_every_fix_can_be_switched_off(start):
    app = await start(f"fixes.off = {list(get_args(FixId))}")
    for case in CASES:
        assert f"The {case.fix} fix is switched off" in words_of(await app.ask(case.line.format("sales")))


async def test_a_lost_right_an_old_preview_or_a_changed_target_changes_nothing(staged, case, line):
    app = await staged()
    assert "You are not allowed" in words_of(await app.ask(line, GUEST))
    form = await app.ask(line, BEN)
    app.chat.groups[OPERATORS].remove(BEN)
    assert "You are not allowed" in words_of(await app.submit(form, BEN))
    assert await outcomes(app) == ["refused", "refused"]

    form = await app.ask(line)
    app.clock.advance(minutes=11)
    form = await app.submit(form)
    assert "Nothing was changed. The preview expired" in words_of(form)

    case.spoil(app.world, "sales")
    assert "Nothing was changed" in words_of(await app.submit(form))
    await app.wait(60)
    assert (app.world.writes, app.chat.sent) == ([], [])


async def test_two_people_replays_and_a_stale_form_apply_it_once(staged, case, line, database_url):
    app = await staged(database_url=database_url)
    stale, *forms = [(await app.ask(line, user), user) for user in (BEN, ANA, BEN)]
    await asyncio.gather(*(app.submit(*each) for each in forms * 2))
    await app.wait()
    for each in forms:
        assert "already used" in words_of(await app.submit(*each))
    assert "Nothing was changed" in words_of(await app.submit(*stale))
    await app.wait(60)
    assert len(app.world.writes) == case.writes
    assert (await outcomes(app)).count("worked") == len(app.chat.top_level) == 1


async def test_a_write_that_goes_wrong_is_not_repeated_and_is_reported_truly(staged, case):
    app = await staged()
    for fault, report in (
        ("refused", "Nothing was changed"),
        ("lost", "cannot tell whether"),
        ("unanswered", "✅"),
        ("error afterwards", "✅"),
    ):
        app.world.writes.clear()
        name = fault.replace(" ", "_")
        case.stage(app.world, name)
        form = await app.ask(case.line.format(name))
        app.world.fault = fault
        await app.submit(form)
        await app.wait(420, every=60)
        assert report in app.said
        if report == "✅":
            assert len(app.world.writes) == case.writes
        else:
            assert len(app.world.writes) < case.writes
            assert app.said[0] in "❌❓"


async def test_a_crash_at_any_moment_never_repeats_it_or_reports_what_did_not_happen(staged, case):
    app, seen = await staged(), set()

    async def confirm_and_watch(form):
        await app.submit(form)
        await app.wait(240, every=60)

    for moments in count():
        name, shown = f"sales_{moments}", len(app.chat.top_level)
        async with app.runtime.database.transaction() as transaction:
            await transaction.execute(jobs.delete())
        for table in (app.world.writes, app.world.runs, app.world.task_instances):
            table.clear()
        case.stage(app.world, name)
        form = await app.ask(case.line.format(name))
        if not await app.dying_after(moments, confirm_and_watch(form)):
            break
        await app.submit(form)  # the person tries the same form again
        await app.wait(700, every=100)

        writes, [message] = app.world.writes, app.chat.top_level[shown:]
        icon = words_of(message.message)[0]
        assert len(set(writes)) == len(writes) <= case.writes, moments
        assert icon == "✅" if len(writes) == case.writes else icon in "❓❌", (
            moments,
            words_of(message.message),
        )
        seen.add(icon == "✅")
    assert seen == {True, False}
