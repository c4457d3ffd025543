"""With a git bundle, one commit breaks a task and the next mends it. The DAG's version number stays."""

from datetime import UTC, datetime

import pytest

from bot.airflow.model import DagDetails
from bot.core.blocks import Choice
from bot.fixes.bulk.procedure import FailedRun
from tests.fixes.world import RESET
from tests.support.runtime import words_of

BROKEN, MENDED, NEWER = (digit * 40 for digit in "abc")
JANUARY_1 = datetime(2026, 1, 1, tzinfo=UTC)
FAILED = ("failed", ("success", "failed", "upstream_failed"))
HUNG = ("running", ("success", "running", "none"))
CHOICES = pytest.mark.parametrize(("chosen", "is_latest"), [({}, True), ({"code": "original"}, False)])


def stage(world, state, states, *, now_at=MENDED, ran=BROKEN, version=1):
    world.add_pipeline(
        "sales", details=DagDetails(start_date=JANUARY_1, version=version, bundle_version=now_at)
    )
    return world.add_past_run("sales", state, states, date=JANUARY_1, version=1, bundle_version=ran)


def choice_in(form):
    return next((each for each in form.blocks if isinstance(each, Choice) and each.name == "code"), None)


def sent(app):
    return [clear.latest_version for _, clear in app.world.writes]


@CHOICES
@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("retry sales", FAILED),
        ("clear-run sales", FAILED),
        ("resume sales", ("failed", ("success", "skipped", "none"))),
        ("backfill sales 2026-01-01 2026-01-01", FAILED),
        ("backfill sales 2026-01-01 2026-01-01 --all", FAILED),
        ("backfill sales 2026-01-01 2026-01-01 load", FAILED),
    ],
)
async def test_both_commits_are_offered_with_the_newer_chosen(app, line, run, chosen, is_latest):
    stage(app.world, *run)
    form = await app.ask(line)
    assert list(choice_in(form).options) == ["latest", "original"]
    await app.submit(form, **chosen)
    await app.wait(60)
    assert sent(app) == [is_latest]


@CHOICES
async def test_a_bulk_retry_offers_both(app, chosen, is_latest):
    run = stage(app.world, *FAILED)
    app.failed_runs.append(FailedRun("default", "sales", run.run_id, False, "network"))
    form = await app.click(app.fixes.bulk_retry_button("7"))
    assert "1 run used an older commit" in words_of(form)
    await app.submit(form, **chosen)
    await app.wait(60)
    assert sent(app) == [is_latest]


@CHOICES
async def test_a_backfills_retry_failed_offers_both(app, chosen, is_latest):
    stage(app.world, *FAILED)
    app.world.log_for = lambda *_: RESET
    await app.apply("backfill sales 2026-01-01 2026-01-01", code="original")
    await app.submit(await app.click(app.message, "Retry failed"), **chosen)
    await app.wait(60)
    assert sent(app) == [False, is_latest]


@pytest.mark.parametrize(
    ("version", "line", "run", "staged", "said"),
    [
        ("3.3.2", "retry sales", FAILED, {"now_at": BROKEN}, "commit aaaaaaa, the DAG's latest"),
        ("3.3.2", "retry sales", FAILED, {"ran": None, "version": 2}, "the DAG's file as it is now"),
        ("3.3.2", "restart sales", HUNG, {}, "bbbbbbb. Airflow cannot move a run that is still going"),
        ("3.3.2", "mark-success sales", FAILED, {}, "stays at commit aaaaaaa"),
        ("3.0.6", "retry sales", FAILED, {}, "bbbbbbb. Airflow 3.0 cannot move a run"),
        ("3.0.6", "restart sales", HUNG, {}, "stays at commit aaaaaaa"),
    ],
)
async def test_no_choice_is_offered_that_airflow_would_not_honour(start, version, line, run, staged, said):
    app = await start(version=version)
    stage(app.world, *run, **staged)
    form = await app.ask(line)
    assert said in words_of(form)
    assert choice_in(form) is None


async def test_an_active_run_can_move_to_a_commit_that_made_a_new_version(app):
    stage(app.world, *HUNG, version=2)
    await app.apply("restart sales", 60)
    assert sent(app) == [True]


@pytest.mark.parametrize("previewed", [BROKEN, MENDED])
async def test_a_commit_that_arrives_after_the_preview_is_previewed_before_it_runs(app, previewed):
    stage(app.world, *FAILED, now_at=previewed)
    form = await app.ask("retry sales")
    app.world.details["sales"] = DagDetails(version=1, bundle_version=NEWER)
    again = await app.submit(form)
    assert "the DAG is now at ccccccc" in words_of(again)
    assert app.world.writes == []
