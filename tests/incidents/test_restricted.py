"""A restricted DAG's failure reaches someone, and its details reach only its readers and its own channel."""

from datetime import timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.access.restrictions import restriction_on
from bot.airflow.queries import GetDag, ListDags
from bot.core.errors import UserError
from bot.core.ports import ChatError
from bot.incidents.routing import DagMetadata, Labels, destinations
from tests.incidents.harness import ALERTS, ANALYST, BUG, REFUSED, import_trace, settings_and_fleet, traceback
from tests.support.runtime import buttons_of, words_of
from tests.support.simulated import SimulatedAirflow
from tests.support.terminal import dagmedic

READER, FINANCE = "U0PAYROLL1", "C0FINANCE"
READERS = f'[[fixes.readers]]\ntags = "finance"\nwho = "{READER}"\n'
OWN_ROUTE = f'[[alerts.routes]]\ntags = "finance"\nchannel = "{FINANCE}"\nmention = "S0FINANCE"\n'
PRIVATE = ("payroll", "pay_staff", "KeyError", "customer_id", "hr-team")


@pytest.fixture
def payroll(airflow):
    """Makes it fail."""
    airflow.add_dag("payroll", tags=("finance",), owners=("hr-team",))
    return lambda log=BUG: airflow.add_failure("payroll", log, "pay_staff")


def leaked(bot, channel=ALERTS):
    """In messages, replies, and the values and links of their buttons."""
    sent = repr([each.message for each in bot.chat.sent if each.place.channel == channel])
    return [word for word in PRIVATE if word in sent]


async def test_from_alert_to_digest_the_default_channel_hears_of_it_without_details(start, payroll):
    bot = await start(READERS + '[alerts]\ndigest_at = "8am"\ncritical_dags = "payroll"')
    for _ in range(3):
        payroll()
        await bot.polls()
    (post,) = bot.posts()
    assert bot.alerts()[0].startswith("🔴 a restricted DAG: something went wrong; the details")
    assert "KeyError" in words_of((await bot.click(post, "Details", READER)).replies[0])
    with pytest.raises(UserError, match="about a DAG that you are not allowed"):
        await bot.click(post, "Details", ANALYST)

    await bot.passes(hours=7)
    payroll()
    await bot.polls()
    assert any("again to a restricted DAG" in each for each in bot.thread(post))
    bot.succeeds("payroll", "pay_staff")
    await bot.polls()
    await bot.type("mute payroll 3d")
    await bot.passes(hours=16)
    assert "a restricted DAG: recovered, 4 runs still owed" in bot.alerts()[0]
    assert "1 incident in the last day" in bot.alerts()[-1]
    assert leaked(bot) == []


@pytest.mark.parametrize(
    ("match", "is_shown"),
    [
        ('tags = "finance"', True),
        ('dags = "pay*"', True),
        ('owners = "hr-team"', True),
        ('dags = "*"', False),
        ('causes = "code-error"', False),
        ('deployments = "default"', False),
    ],
)
async def test_only_a_route_that_picks_the_dag_out_gets_its_details(start, payroll, match, is_shown):
    bot = await start(f'{READERS}[[alerts.routes]]\n{match}\nchannel = "{FINANCE}"')
    payroll()
    await bot.polls()
    assert len(bot.alerts(FINANCE)) == 1
    assert bool(leaked(bot, FINANCE)) == is_shown


async def test_the_details_do_not_follow_an_alert_into_the_fallback_channel(start, payroll, chat):
    bot = await start(READERS + OWN_ROUTE)
    chat.failures.append(ChatError("destination", "not_in_channel"))
    for _ in range(2):
        payroll()
        await bot.polls()
    assert "a restricted DAG" in bot.alerts(ALERTS)[0]
    assert leaked(bot) == []


async def test_a_shared_outage_counts_the_restricted_dag_and_stays_open_for_it(start, airflow, payroll):
    bot = await start(READERS)
    payroll(REFUSED)
    await bot.polls()
    orders = airflow.add_failure("orders", REFUSED)
    await bot.polls()
    (post,) = bot.posts()
    assert "Affected: a restricted DAG and orders." in bot.alerts()[0]
    assert "Connection refused" in bot.alerts()[0]
    assert "payroll" not in await bot.type("incidents 1", ANALYST)
    await bot.click(post, "Acknowledge", ANALYST)

    bot.rerun(orders)
    await bot.polls()
    assert "1 of 2 recovered. Still affected: a restricted DAG." in bot.alerts()[0]
    assert leaked(bot) == []


async def test_the_first_summary_and_the_hand_over_count_it_without_its_name(start, airflow, payroll):
    payroll()
    airflow.now.advance(hours=1)
    bot = await start(READERS)
    await bot.polls()
    await bot.type("mute other_* 1h")
    assert "1 thing was already wrong" in bot.alerts()[0]
    assert leaked(bot) == []
    await bot.type("mute payroll 1h")
    listed = await bot.type("incidents", ANALYST)
    assert "1 incident is open" in listed
    assert "other_*" in listed
    assert "payroll" not in listed
    assert (await bot.type("incidents", READER)).count("payroll") == 2


async def test_an_alert_about_a_sensor_does_not_name_the_restricted_dag_behind_it(start, airflow, payroll):
    bot = await start(READERS)
    date = bot.service.clock() - timedelta(days=3)  # too old to get an incident of its own
    old = airflow.add_run("payroll", "failed", start=date, logical_date=date)
    airflow.add_task(old, "pay_staff", "failed", log=BUG)
    poke = f"Poking for tasks ['pay_staff'] in dag payroll on {date.isoformat()} ... "
    log = f"[2026-03-02T10:00:00.000+0000] {{external_task.py:1}} INFO - {poke}\n"
    log += traceback("airflow.exceptions.AirflowSensorTimeout: Sensor has timed out")
    run = airflow.add_run("report", "failed", logical_date=date)
    airflow.add_task(run, "wait", "failed", log=log, operator="ExternalTaskSensor", external_dag_id="payroll")
    await bot.polls()
    assert "Root cause: it lies in a restricted DAG" in bot.alerts()[0]
    assert leaked(bot) == []
    assert "KeyError" in await bot.type("incidents 1", READER)
    opened = await bot.type("incidents 1", ANALYST)
    assert [word for word in PRIVATE if word in opened] == []


async def test_a_broken_file_is_as_restricted_as_any_dag_in_it(start, airflow):
    airflow.add_dag("about", file="payroll.py")
    airflow.add_dag("payroll", file="payroll.py", tags=("finance",))
    bot = await start(READERS)
    airflow.break_file("payroll.py", import_trace("payroll.py", "KeyError: 'customer_id'"))
    await bot.polls()
    assert len(bot.alerts()) == 1
    assert leaked(bot) == []


async def test_a_broken_file_may_hold_any_dag_until_all_have_been_listed(start, airflow):
    airflow.add_dag("payroll", file="payroll.py", tags=("finance",))
    airflow.forbidden.add(ListDags)
    bot = await start(READERS)
    airflow.break_file("payroll.py", import_trace("payroll.py", "KeyError: 'customer_id'"))
    await bot.polls()
    assert len(bot.alerts()) == 1
    assert leaked(bot) == []


@pytest.mark.parametrize(("match", "is_shown"), [("", False), ('tags = "finance"', True)])
async def test_a_webhook_is_paged_and_gets_the_details_only_if_it_picks_the_dag_out(
    start, payroll, match, is_shown
):
    pages, app = [], web.Application()

    async def take(request):
        pages.append(await request.text())
        return web.Response()

    app.router.add_post("/", take)
    async with TestServer(app) as pager:
        hook = f'[alerts.webhooks.pager]\nurl = "{pager.make_url("/")}"\nseverities = "warning"\n{match}'
        bot = await start(READERS + hook)
        payroll()
        await bot.polls()
    (page,) = pages
    assert [word in page for word in ("payroll", "pay_staff", "code-error")] == [is_shown] * 3


async def test_tags_that_cannot_be_read_withhold_the_details_until_they_can(start, airflow, payroll):
    airflow.forbidden.update([GetDag, ListDags])
    bot = await start(READERS + OWN_ROUTE)
    await bot.callback(payroll())
    assert (len(bot.alerts(ALERTS)), bot.alerts(FINANCE)) == (1, [])
    with pytest.raises(UserError, match="not allowed"):
        await bot.type("incidents 1", ANALYST)

    airflow.forbidden.clear()
    await bot.polls()
    (alert,) = bot.alerts(FINANCE)
    assert "KeyError" in alert
    assert "S0FINANCE" in alert
    assert leaked(bot) == []


async def test_a_dag_that_turns_out_to_have_no_route_gets_its_log_text_back(start, airflow):
    airflow.forbidden.update([GetDag, ListDags])
    bot = await start(OWN_ROUTE)
    await bot.callback(airflow.add_failure("orders", BUG))
    assert "Log text is left out" in bot.alerts(ALERTS)[0]
    airflow.forbidden.clear()
    await bot.polls()
    assert "customer_id" in bot.alerts(ALERTS)[0]


def test_unknown_tags_do_not_let_a_later_route_silence_the_alert(tmp_path, airflow):
    settings, _ = settings_and_fleet(
        tmp_path, {"default": airflow}, OWN_ROUTE + '[[alerts.routes]]\nmode = "off"'
    )

    def modes(is_known):
        labels = Labels("default", DagMetadata("payroll", is_known=is_known), "zombie", "warning", None)
        return [each.mode for each in destinations(settings, labels)]

    assert (modes(True), modes(False)) == (["off"], ["off", "alert"])


def test_unknown_tags_admit_only_those_whom_any_tags_would(tmp_path, airflow):
    toml = READERS + '[[fixes.readers]]\ntags = "legal"\nwho = "U0LAWYER01"'
    settings, _ = settings_and_fleet(tmp_path, {"default": airflow}, toml)
    restriction = restriction_on(settings, "default", "payroll", None)
    assert not restriction.admits(lambda rule: READER in rule.who)
    assert restriction.admits(lambda rule: True)


async def test_a_second_route_to_a_channel_keeps_its_mention_and_its_log_text(start, airflow):
    bot = await start(
        '[[alerts.routes]]\nchannel = "#Data"\nmention = "S0ONCALL1"\nlog_text = true\ncontinue = true\n'
        '[[alerts.routes]]\nchannel = "#data"\nmention = "S0FINANCE"\nlog_text = false'
    )
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (alert,) = bot.alerts()
    assert "S0ONCALL1 S0FINANCE" in alert
    assert "customer_id" not in alert


async def test_a_channel_that_cannot_be_looked_up_gets_no_log_text(bot, airflow, chat):
    chat.unknown_channels.add(ALERTS)
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert "customer_id" not in bot.alerts()[0]


@pytest.mark.parametrize(("file", "page"), [("orders.py", "/dags/orders"), ("new.py", "/dags")])
async def test_a_parse_alert_links_to_a_page_that_shows_the_error(start, airflow, file, page):
    airflow.add_dag("orders", file="orders.py")
    bot = await start()
    airflow.break_file(file, "SyntaxError: invalid syntax")
    await bot.polls()
    assert [each.url for each in buttons_of(bot.posts()[0].message) if each.url] == [
        airflow.links.base_url + page
    ]


async def test_route_says_where_the_details_are_withheld(tmp_path):
    (config := tmp_path / "dagmedic.toml").write_text(
        '[[fixes.readers]]\ndags = "payroll"\nwho = "U0PAYROLL1"\n'
        '[[alerts.routes]]\ndags = "payroll"\nchannel = "#finance"\ncontinue = true'
    )
    async with SimulatedAirflow() as airflow:
        airflow.add_dag("payroll")
        environment = airflow.environment() | {"DAGMEDIC_CHANNEL": "#alerts"}
        ran = await dagmedic("route", "payroll", "--json", "--config", str(config), environment=environment)
    found = {each["channel"]: each["withheld"] for each in ran.json["routes"][0]["destinations"]}
    assert found == {"#finance": False, "#alerts": True}


@pytest.mark.parametrize("is_shared", [True, False])
async def test_what_people_wrote_of_an_incident_with_a_restricted_dag_is_for_its_readers(
    start, airflow, payroll, is_shared
):
    bot = await start(READERS)
    airflow.add_failure("orders", REFUSED)
    await bot.polls()
    if is_shared:
        payroll(REFUSED)
        await bot.polls()
    (post,) = bot.posts()
    await bot.fill_in(post, "Wrong cause?", cause="bad-input", note="the bonus run held a lock")
    await bot.fill_in(post, "Resolve", note="Stopped the bonus run")
    await bot.passes(steps=1, hours=3)
    airflow.add_failure("orders", REFUSED)
    await bot.polls()

    assert "The 2nd time" in bot.alerts()[-1]
    seen = [bot.alerts()[-1], *[await bot.type(f"{ask} orders", ANALYST) for ask in ("why", "history")]]
    assert ["bonus" in each for each in seen] == [not is_shared] * 3
    assert "Stopped the bonus run" in await bot.type("history orders", READER)
