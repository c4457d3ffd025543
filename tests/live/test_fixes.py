"""Every fix, through the real Bolt app, on a real Airflow. The scenes all play at the same time."""

import asyncio
import re
from datetime import datetime
from itertools import combinations

import pytest

from bot.demo.chat.workspace import ALERTS, BOT_USER, Channel
from bot.incidents.tables import occurrences
from tests.fixes.relay import relay_to
from tests.support.bot import running_bot
from tests.support.replica import eventually

pytestmark = pytest.mark.live

DAGS = [
    f"fixes_{name}"
    for name in (
        "flaky",
        "unanswered",
        "waived",
        "abandoned",
        "reparsed",
        "storm",
        "mapped",
        "hung",
        "lingering",
        "custom",
        "no_manual",
        "timeout",
        "idle",
        "daily",
        "wide",
        "narrow",
    )
]
POOL = "fixes_pool"
PATIENCE = 400
ENDED = re.compile("^[✅❌❓]")
NO_INTERVALS = "cannot give a new run its data interval"
SCENES = {}


def scene(play):
    SCENES[play.__name__] = play
    return play


class Set:
    """A channel of the scene's own, and Airflow's methods as coroutines."""

    def __init__(self, name, airflow, bot, relay):
        self.bot, slack = bot, bot.slack
        self.name, self.major, self.slack, self.relay, self._airflow = (
            name,
            airflow.major,
            slack,
            relay,
            airflow,
        )
        self.series = airflow.series
        self.channel = f"C{len(slack.workspace.channels):09}"
        members = {BOT_USER, *slack.workspace.channels[ALERTS].members}
        slack.workspace.channels[self.channel] = Channel(self.channel, name, members)

    def __getattr__(self, name):
        method = getattr(self._airflow.api if name in ("call", "get") else self._airflow, name)
        return lambda *arguments, **named: asyncio.to_thread(method, *arguments, **named)

    async def failed_run(self, dag_id, **fields):
        await self.wait_for_run(dag_id, await self.trigger(dag_id, self.name, **fields), "failed")

    async def hung_run(self, dag_id):
        await self.wait_for_task(dag_id, await self.trigger(dag_id, self.name), "load", "running")

    async def preview(self, line, person=None):
        return await self.read(await (person or self.slack.on_call).command(f"/airflow {line}", self.channel))

    async def read(self, sent):
        return await sent.modal(lambda modal: "Reading Airflow" not in modal.text, within=PATIENCE)

    async def confirm(self, modal):
        assert modal.submit_label, modal.text
        before = self.slack.messages(self.channel)
        await self.slack.on_call.submit(modal)
        return await self.slack.wait_for_message(lambda new: new not in before, self.channel, within=PATIENCE)

    async def ended(self, message, icon="✅"):
        await self.slack.wait_for_update(message, ENDED, within=PATIENCE)
        assert message.text.startswith(icon), message.text
        return message

    async def fix(self, line, *previewed):
        modal = await self.preview(line)
        assert all(words in modal.text for words in previewed), modal.text
        return await self.ended(await self.confirm(modal))

    async def refused(self, line, reason):
        modal = await self.preview(line)
        assert reason in modal.text
        assert not modal.submit_label

    async def tries(self, dag_id, run_id=None, task_id="load", map_index=-1):
        task = await self.task(dag_id, run_id or self.name, task_id, map_index)
        return task["state"], task["try_number"]

    async def has_recorded_a_failure_of(self, dag_id):
        async with self.bot.runtime.database.transaction() as transaction:
            return (await transaction.execute(occurrences.select().filter_by(dag_id=dag_id))).first()

    async def backfilled(self, dag_id):
        runs = [run for run in await self.runs(dag_id) if run["logical_date"].startswith("2025-03")]
        return sorted(runs, key=lambda run: run["logical_date"])


@scene
async def two_people_and_a_replay_retry_once(s):
    await s.failed_run("fixes_flaky", note="Looked at by Sam")
    people = s.slack.on_call, s.slack.engineer
    modals = [await s.preview(f"retry `Fixes_Flaky` {s.name}", person) for person in people]
    assert "load will be cleared" in modals[0].text
    assert "publish, downstream" in modals[0].text
    sent = await asyncio.gather(*(person.submit(modal) for person, modal in zip(people, modals, strict=True)))
    s.slack.replayed.update(modal.id for modal in modals)
    await asyncio.gather(*(each.replay() for each in sent))

    message = await s.ended(await s.slack.wait_for_message(None, s.channel, within=PATIENCE))

    await s.slack.wait_for_reply(message, "It worked")
    assert s.slack.messages(s.channel) == [message]
    assert len(s.relay.writes_with(s.name)) == 1
    assert await s.tries("fixes_flaky") == ("success", 2)
    run = await s.run("fixes_flaky", s.name)
    assert run["state"] == "success"
    assert re.fullmatch(
        r"Looked at by Sam\n.*retry, confirmed by (On-call|Engineer) \(dagmedic\)", run["note"]
    )


@scene
async def a_lost_answer_is_not_sent_again(s):
    await s.failed_run("fixes_unanswered")
    s.relay.lose_answers_to.add(s.name)
    await s.fix(f"retry fixes_unanswered {s.name}")
    assert len(s.relay.writes_with(s.name)) == 1
    assert await s.tries("fixes_unanswered") == ("success", 2)


@scene
async def mark_success_voids_an_open_retry(s):
    await s.failed_run("fixes_waived")
    stale = await s.preview(f"retry fixes_waived {s.name}", s.slack.engineer)
    await s.fix(f"mark-success fixes_waived {s.name} load", "Its work is not done")
    await s.slack.engineer.submit(stale)
    await s.slack.wait_for_update(stale, "Nothing was changed", within=PATIENCE)
    assert await s.tries("fixes_waived") == ("success", 1)
    assert (await s.run("fixes_waived", s.name))["state"] == "success"


@scene
async def bulk_retry_from_a_grouped_alert(s):
    run_ids = [await s.trigger("fixes_storm", name) for name in ("older", "newer")]
    for run_id in run_ids:
        await s.wait_for_run("fixes_storm", run_id, "failed")
        await s.bot.callback(dag_id="fixes_storm", run_id=run_id)
    alert = await s.slack.wait_for_message(
        lambda each: "fix:retry:all" in each.buttons, ALERTS, within=PATIENCE
    )
    modal = await s.read(await s.slack.on_call.click(alert, "fix:retry:all"))
    assert "Retry up to 2 runs" in modal.text
    await s.slack.on_call.submit(modal)

    await s.slack.wait_for_reply(alert, "has ended: 2 succeeded", within=PATIENCE)
    older, newer = [await s.task("fixes_storm", run_id, "load") for run_id in run_ids]
    assert older["end_date"] < newer["start_date"]
    assert len(s.relay.writes_with("fixes_storm")) == 2


@scene
async def retry_one_map_index(s):
    await s.failed_run("fixes_mapped")
    is_alone = s.series >= (3, 1)
    if not is_alone:
        await s.refused("retry fixes_mapped load[1]", "cannot clear one map index")
        await s.fix("retry fixes_mapped load", "load[0, 1]")
    else:
        await s.fix("retry fixes_mapped load[1]", "load[1] will be cleared")
    assert await s.tries("fixes_mapped", map_index=1) == ("success", 2)
    assert await s.tries("fixes_mapped", map_index=0) == (("failed", 1) if is_alone else ("success", 2))


@scene
async def restart_a_hung_task(s):
    await s.hung_run("fixes_hung")
    await s.fix(f"restart fixes_hung {s.name}", "load will be stopped")
    assert await s.tries("fixes_hung") == ("success", 2)
    assert (await s.run("fixes_hung", s.name))["state"] == "success"


@scene
async def mark_a_run_failed(s):
    await s.hung_run("fixes_abandoned")
    await s.fix(f"mark-failed fixes_abandoned {s.name}", "load will be stopped")
    assert await s.tries("fixes_abandoned") == ("failed", 1)


@scene
async def retry_just_after_mark_failed(s):
    await s.hung_run("fixes_lingering")
    await s.fix("mark-failed fixes_lingering load")
    await s.fix("retry fixes_lingering")
    assert await s.tries("fixes_lingering") == ("success", 2)


@scene
async def backfill_a_custom_timetable(s):
    line = "backfill fixes_custom 2025-03-01 2025-03-05"
    if s.major == 2:
        await s.refused(line, "cannot work out the timetable")
        return
    await s.fix(line, "5 new runs")
    runs = await s.backfilled("fixes_custom")
    assert [(run["state"], run["run_type"]) for run in runs] == [("success", "backfill")] * 5


@scene
async def backfill_a_dag_that_allows_no_manual_runs(s):
    if s.series < (3, 2):
        pytest.skip("allowed_run_types came with Airflow 3.2")
    await s.fix("backfill fixes_no_manual 2025-03-01 2025-03-03", "3 new runs")
    runs = await s.backfilled("fixes_no_manual")
    assert [(run["state"], run["run_type"]) for run in runs] == [("success", "backfill")] * 3


@scene
async def resume_after_a_timeout(s):
    await s.failed_run("fixes_timeout")
    await s.fix("resume fixes_timeout", "load and publish will run", "another 45 s")
    assert (await s.tries("fixes_timeout"))[0] == "success"
    assert (await s.run("fixes_timeout", s.name))["state"] == "success"


@scene
async def pause_and_unpause(s):
    assert "bad deploy" in (await s.fix("pause fixes_idle bad deploy")).text
    assert (await s.dag("fixes_idle"))["is_paused"]
    await s.fix("unpause fixes_idle", "No missed run will start")
    assert not (await s.dag("fixes_idle"))["is_paused"]


@scene
async def trigger_a_date_and_clear_it(s):
    if s.series < (2, 9):
        await s.refused("trigger fixes_daily 2025-03-10", NO_INTERVALS)
        await s.fix("trigger fixes_daily", "works out its data interval")
        return
    await s.fix("trigger fixes_daily 2025-03-10", "2025-03-10 02:00 UTC to 2025-03-11 02:00 UTC")
    [run] = await s.backfilled("fixes_daily")
    assert run["data_interval_start"].startswith("2025-03-10T02:00")
    assert run["data_interval_end"].startswith("2025-03-11T02:00")
    assert "already has a run" in (await s.preview("trigger fixes_daily 2025-03-10")).text

    await s.fix(f"clear-run fixes_daily {run['dag_run_id']}", "3 tasks will run again")
    [again] = await s.backfilled("fixes_daily")
    assert again["state"] == "success"
    assert again["end_date"] > run["end_date"]


@scene
async def create_and_resize_a_pool(s):
    await s.fix(f"resize-pool {POOL} 1", "created")
    await s.fix(f"resize-pool {POOL} to 7", "It has 1 slot now")
    assert (await s.get(f"/pools/{POOL}"))["slots"] == 7


@scene
async def reparse_a_file(s):
    if s.series < (2, 10):
        await s.refused("reparse fixes_reparsed", "has no way to parse")
        return
    before = (await s.dag("fixes_reparsed"))["last_parsed_time"]
    await s.fix("reparse fixes_reparsed", "fixes_cases.py")
    assert len(s.relay.writes_with("parseDagFile")) == 1
    assert (await s.dag("fixes_reparsed"))["last_parsed_time"] > before


@scene
async def backfill_then_chosen_tasks(s):
    if s.series < (2, 9):
        await s.refused("backfill fixes_wide 2025-03-01 2025-03-06", NO_INTERVALS)
        return
    message = await s.fix("backfill fixes_wide 2025-03-01 2025-03-06", "6 new runs")
    runs = await s.backfilled("fixes_wide")
    assert "6 of 6" in message.text
    assert [run["logical_date"][:16] for run in runs] == [f"2025-03-0{day}T02:00" for day in range(1, 7)]
    assert {(run["state"], run["run_type"]) for run in runs} == {("success", "manual")}
    assert len(s.relay.writes_with("fixes_wide")) == 6

    extracted = await s.task("fixes_wide", runs[0]["dag_run_id"], "extract")
    await s.fix("backfill fixes_wide 2025-03-01 2025-03-02 load", "load runs again in 2 existing runs")
    again = await s.backfilled("fixes_wide")
    assert [new["end_date"] > old["end_date"] for old, new in zip(runs, again, strict=True)][:3] == [1, 1, 0]
    assert (await s.task("fixes_wide", runs[0]["dag_run_id"], "extract"))["end_date"] == extracted["end_date"]


@scene
async def backfill_within_the_limit_then_retry_failed(s):
    if s.series < (2, 9):
        await s.refused("backfill fixes_narrow 2025-03-01 2025-03-02", NO_INTERVALS)
        return
    modal = await s.preview("backfill fixes_narrow 2025-03-01 2025-03-02")
    message = await s.ended(await s.confirm(modal), "❌")
    assert "1 succeeded, 1 failed" in message.text
    await s.bot.callback(dag_id="fixes_narrow", run_id=(await s.backfilled("fixes_narrow"))[1]["dag_run_id"])
    await eventually(
        lambda: s.has_recorded_a_failure_of("fixes_narrow"), "the failure to be recorded", PATIENCE
    )

    await s.slack.on_call.submit(await s.read(await s.slack.on_call.click(message, "Retry failed…")))
    await s.slack.wait_for_update(message, re.compile("^✅"), within=PATIENCE)

    runs = await s.backfilled("fixes_narrow")
    assert [(run["state"], run["data_interval_end"][:16]) for run in runs] == [
        ("success", "2025-03-02T02:00"),
        ("success", "2025-03-03T02:00"),
    ]
    assert not any("fixes_narrow" in alert.text for alert in s.slack.messages(ALERTS))
    spans = [
        sorted(datetime.fromisoformat(run[edge]) for edge in ("start_date", "end_date"))
        for run in await s.runs("fixes_narrow")
    ]
    assert all(one[1] <= other[0] or other[1] <= one[0] for one, other in combinations(spans, 2))


@pytest.fixture(scope="module")
async def playing(airflow, patient_slack, request, tmp_path_factory):
    wanted = {item.callspec.params["name"] for item in request.session.items if item.module is request.module}
    with airflow.dags("fixes", *DAGS):
        async with relay_to(airflow.url) as relay:
            environment = airflow.environment() | {"AIRFLOW_API_URL": relay.url}
            async with running_bot(tmp_path_factory.mktemp("bot"), environment, slack=patient_slack) as bot:
                scenes = {
                    name: asyncio.create_task(SCENES[name](Set(name, airflow, bot, relay)))
                    for name in sorted(wanted)
                }
                yield scenes
                for each in scenes.values():
                    each.cancel()
        airflow.api.request("DELETE", f"/pools/{POOL}")
    assert bot.slack.problems == []


@pytest.mark.parametrize("name", SCENES)
async def test_fix(playing, name):
    await playing[name]
