"""The four commands as people type them, on the Slack stand-in and the simulated Airflow."""

import pytest

from bot.demo.chat.workspace import OPERATORS
from tests.support.bot import running_bot
from tests.support.simulated import SimulatedAirflow
from tests.support.terminal import dagmedic

READERS = f'[[fixes.readers]]\ndags = ["payroll"]\nwho = ["{OPERATORS}"]\n'
ALIASES = '[reports.aliases]\n"pay slips" = "payroll"\n'


@pytest.fixture(scope="module")
async def airflow():
    async with SimulatedAirflow() as simulated:
        simulated.fail("payroll", "nightly")
        simulated.fail("sales", "nightly", error="KeyError: 'Variable region does not exist'")
        yield simulated


@pytest.fixture(scope="module")
async def slack(airflow, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    async with running_bot(folder, airflow.environment(), toml=READERS + ALIASES) as bot:
        yield bot.slack
        assert bot.slack.problems == []


async def ask(person, question):
    return await person.ask(f"/airflow {question}", lambda reply: "Still reading" not in reply.text)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("when", "Which DAG?"),
        ("when sales 999", "from 1 to 50"),
        ("when will `Sales` run next?", "sales: it has no schedule"),
        ("when does sales run?", "sales: it has no schedule"),
        ("when will sales be ready?", "no estimate until sales is fixed"),
        ("eta", "pay slips"),
        ("eta for sales?", "no estimate until sales is fixed"),
        ("check", "Which DAG?"),
        ("check my dag sales", "sales: I see no trouble ahead"),
        ("status staging", "no deployment called staging"),
        ("status sales", "why sales"),
    ],
)
async def test_what_people_type_gets_an_answer_or_a_hint(slack, question, words):
    assert words in (await ask(slack.analyst, question)).text


@pytest.mark.parametrize("question", ["when payroll", "eta payroll", "eta pay slips", "check payroll"])
async def test_only_a_dags_readers_may_ask_about_it(slack, question):
    assert "not allowed" in (await ask(slack.analyst, question)).text
    assert "not allowed" not in (await ask(slack.on_call, question)).text


async def test_status_lists_only_what_the_asker_may_read(slack):
    assert "payroll" not in (await ask(slack.analyst, "status")).text
    assert "payroll" in (await ask(slack.on_call, "status")).text


async def test_an_answer_can_be_shared(slack):
    await slack.analyst.click(await ask(slack.analyst, "eta sales"), "Share")
    shared = await slack.wait_for_message("Shared by")
    assert "no estimate until sales is fixed" in shared.text


async def test_a_shared_status_has_no_log_text(slack):
    private = await ask(slack.analyst, "status")
    assert "region" in private.text
    await slack.analyst.click(private, "Share")
    shared = await slack.wait_for_message("a Variable that the task asks for")
    assert "region" not in shared.text


async def test_a_terminal_gets_the_same_answers_or_one_clear_line(airflow):
    environment = airflow.environment()
    assert "2 things need attention" in (await dagmedic("status", environment=environment)).out
    assert "sales" in (await dagmedic("when", "slaes", environment=environment)).complaint
