"""What people on call write, and the commands that it comes to."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.chat.router import Router
from bot.core.blocks import Buttons
from bot.core.errors import UserError
from bot.core.ports import Place
from bot.demo.chat.workspace import ALERTS, ON_CALL
from tests.support.bot import running_bot
from tests.support.simulated import SimulatedAirflow

RUN = "scheduled__2026-01-01T00:00:00+00:00"
ALIASES = '[reports.aliases]\n"board pack" = "revenue_report"'
THIS = "sales --run nightly --task load"


class Listener:
    user = ON_CALL

    def __init__(self, value, thread):
        self.value, self.place, self.replies = value, Place(ALERTS, thread), []

    async def reply(self, message):
        self.replies.append(message)


@pytest.fixture(scope="module")
async def meaning(tmp_path_factory):
    """Gives the commands that run at once, those behind a button in [brackets], or the refusal."""
    router = Router()
    async with SimulatedAirflow() as airflow:
        for dag_id in ("regional_forecast", "revenue_report", "scan_kpi", "warehouse", "late_orders", "run"):
            airflow.add_dag(dag_id)
        airflow.add_dag("Stock-Sync")
        airflow.add_dag("data-ready")
        airflow.add_dags(120, prefix="a_revenue_report")
        airflow.fail("customer_export", "broke", seconds_ago=3 * 3600)
        airflow.succeed("customer_export", "mended")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("bot.service.Router", lambda: router)
            folder = tmp_path_factory.mktemp("bot")
            async with running_bot(folder, airflow.environment(), toml=ALIASES) as bot:
                await bot.callback(dag_id="sales", run_id=airflow.fail("sales", "nightly"))
                alert = await bot.slack.wait_for_message("sales")

                async def interpret(text, in_thread=False):
                    try:
                        command, rest = router.command_in(text)
                        listener = Listener(rest, alert.ts if in_thread else None)
                        requests = await router.interpret(listener, command)
                    except UserError as error:
                        return f"refused: {error}"
                    rows = [
                        row for each in listener.replies for row in each.blocks if isinstance(row, Buttons)
                    ]
                    offered = [f"[{button.value}]" for row in rows for button in row.buttons]
                    asked = [str(each.headline) for each in listener.replies if "Which" in str(each.headline)]
                    return " ".join([*asked, *offered]) or "; ".join(
                        f"{c.name} {t}".strip() for c, t in requests
                    )

                yield interpret


def table(text):
    return [tuple(part.strip() for part in line.split("=>")) for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    ("sentence", "meant"),
    table(f"""
    why can't regional_forecast run => why regional_forecast
    why did last night's customer_export fail => why customer_export --run broke
    when will the revenue_report be ready? => eta revenue_report
    eta revenue report => eta revenue_report
    why scan_kpi please => why scan_kpi
    why airflow.example.com/dags/sales/grid => why https://airflow.example.com/dags/sales/grid
    localhost:8080/dags/sales => why https://localhost:8080/dags/sales
    what's up with https://a.test/dags/sales/grid ? => why https://a.test/dags/sales/grid
    why did sales and scan_kpi fail? => why sales; why scan_kpi
    why sales, scan_kpi => why sales; why scan_kpi
    why sales,scan_kpi => why sales; why scan_kpi
    why sales scan_kpi => why sales; why scan_kpi
    why are sales and payrol red => why sales; why payrol
    why is sales not running? => why sales
    why didn’t the sales DAG run today? => why sales
    why sales failed? => why sales
    why sales is not running => why sales
    hey, can you tell me why the regional forecast is stuck? => why regional_forecast
    what happened to Revenue Report => why revenue_report
    whats wrong with scan_kpi?? => why scan_kpi
    sales is failing again => why sales
    is stock sync ok? => why Stock-Sync
    why is data-ready red => why data-ready
    why are late orders stuck => why late_orders
    how come sales's load task died => why sales --task load
    why did load fail in sales => why sales --task load
    why did sales fail with max_active_runs => why sales
    why did the nightly run of sales fail => why sales --run nightly
    why did {RUN} of sales fail => why sales --run {RUN}
    any idea why `warehouse` hasn't started :pray: => why warehouse
    <@U0ENGINEER> says sales is broken => why sales
    can you look into scan_kpi for me => why scan_kpi
    check why sales failed => why sales
    check on sales => why sales
    help, sales is stuck => why sales
    status of the revenue report => why revenue_report
    when did sales last run? => why sales
    who paused warehouse? => why warehouse
    should I retry sales? => why sales
    is it safe to rerun sales => why sales
    why is salse failing => why salse
    why did revnue_report fail => why revnue_report
    why is the regonal forecast late => Which DAG? [why regional_forecast]
    why did this fail? => Which DAG? [why sales]
    why => Which DAG? [why sales]
    why run => why run
    why sales nightly load => why sales --run nightly --task load
    why sales nighly => why sales nighly
    why sales task laod => why sales task laod
    why is everything red => status
    what's failing? => status
    is the scheduler down? => status
    what's open? => incidents
    how long until the revenue report is done => eta revenue_report
    is the board pack ready yet? => eta `board pack`
    what's the eta on sales and scan_kpi => eta sales; eta scan_kpi
    when does the regional forecast run next? => when regional_forecast
    what time does sales start => when sales
    next 10 runs of sales => when sales 10
    when sales 10 => when sales 10
    check the revenue report => check revenue_report
    who retried sales? => audit sales
    what can you do? => help what can you do?
    thanks => thanks
    Thank you! :tada: => thanks
    thanks, that worked => thanks
    great, will check in the morning => thanks
    retry sales => retry sales
    retry sales load please => retry sales load
    could you rerun sales? => retry sales
    please retry the revenue report => [retry revenue_report]
    retry sales and scan_kpi => [retry sales] [retry scan_kpi]
    retry last night's customer_export => [retry customer_export broke]
    mark load in sales as success => [mark-success sales load]
    kick off the revenue report for 2026-03-01 => [trigger revenue_report 2026-03-01]
    backfill sales from 2026-01-01 to 2026-01-03 => backfill sales from 2026-01-01 to 2026-01-03
    backfill the scan kpi from 2026-01-01 to 2026-01-03 => [backfill scan_kpi 2026-01-01 2026-01-03]
    retry it => Which DAG?
    pause sales because warehouse is down => pause sales because warehouse is down
    pause the revenue report until warehouse is back => [pause revenue_report until warehouse is back]
    mute sales warehouse upgrade => mute sales warehouse upgrade
    mute sales_* 2h upgrade => mute sales_* 2h upgrade
    mute * 2h => mute * 2h
    mute revenue report for 2h => [mute revenue_report for 2h]
    mute sales and scan_* for 2h => [mute sales for 2h] [mute scan_* for 2h]
    silence alerts for sales for the next 3 hours => [mute sales 3 hours]
    mute it for an hour => Which DAG shall I mute?
    """),
)
async def test_a_sentence(meaning, sentence, meant):
    assert await meaning(sentence) == meant


@pytest.mark.parametrize(
    ("sentence", "meant"),
    table(f"""
    why did this fail? => why {THIS}
    why => why {THIS}
    why? => why {THIS}
    what happened => why {THIS}
    will a retry help? => why {THIS}
    is this a warehouse problem? => why {THIS}
    is it the execution_timeout again? => why {THIS}
    thanks, but it failed again => why {THIS}
    retry didn't help, why? => why {THIS}
    why did sales fail last night => why {THIS}
    why did Monday's run fail => why {THIS}
    why extract => why sales --run nightly --task extract
    why --task extract => why sales --run nightly --task extract
    why scan_kpi => why scan_kpi
    why warehouse => why warehouse
    why wearhouse => why wearhouse
    what about the revenue report? => why revenue_report
    why did this and scan_kpi fail => why {THIS}; why scan_kpi
    eta? => eta sales
    when will it be ready => eta sales
    when does it run next => when sales
    check => check sales
    audit => audit sales
    incidents => incidents 1
    what else is open? => incidents
    status => status default
    thx => thanks
    retry => [retry sales nightly load]
    can you try it again please => [retry sales nightly load]
    retry extract => [retry sales nightly extract]
    retry scan_kpi => [retry scan_kpi]
    mark it as success => [mark-success sales nightly load]
    resume => [resume sales nightly]
    trigger 2026-03-01 => [trigger sales 2026-03-01]
    backfill 2026-03-01 2026-03-05 => [backfill sales 2026-03-01 2026-03-05]
    pause it, warehouse is down => [pause sales warehouse is down]
    pause until warehouse is back => [pause sales until warehouse is back]
    unpause => [unpause sales]
    mute => [mute sales]
    mute 2h => [mute sales 2h]
    mute this for an hour => [mute sales for an hour]
    mute scan_kpi 2h => mute scan_kpi 2h
    unmute => [unmute sales]
    """),
)
async def test_a_sentence_in_an_alerts_thread(meaning, sentence, meant):
    assert await meaning(sentence, in_thread=True) == meant


@pytest.mark.parametrize(
    ("sentence", "reason"),
    table("""
    don't retry this => no question or order
    looking into it => no question or order
    I will mute it later => no question or order
    retry everything except load => rules out
    mute forever => length of time
    mute it until tomorrow => length of time
    retry the run of 2020-01-01 => no run with a logical date
    retry last night's warehouse => no failed run from then
    why a_1, a_2, a_3, a_4, a_5, a_6 => 5 at a time
    """),
)
async def test_what_is_unclear_changes_nothing(meaning, sentence, reason):
    answer = await meaning(sentence, in_thread=True)
    assert answer.startswith("refused")
    assert reason in answer


FRAGMENTS = [
    "retry",
    "mute",
    "why",
    "it",
    "and",
    ",",
    "`",
    "'s",
    "--run",
    "*",
    "/",
    "sales",
    "2h",
    "task",
    "?",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=6), max_size=6).map(" ".join))
async def test_no_fix_or_mute_runs_unseen_on_a_dag_that_was_not_typed(meaning, text):
    answer = await meaning(text, in_thread=True)
    assert "sales" in text or not re.match(r"(retry|mute) sales", answer)
