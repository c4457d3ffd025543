"""A mistyped id, in a large deployment and beside restricted DAGs."""

from bot.demo.chat.workspace import ENGINEER
from bot.diagnosis import similar_names
from tests.support.bot import running_bot


def is_final(reply):
    return "Still reading" not in reply.text


async def test_the_similar_name_is_found_among_5000_dags(bot, airflow):
    airflow.add_dags(5000, prefix="daily")
    airflow.add_dag("revenue_daily")
    answer = await bot.slack.on_call.ask("/airflow why revnue_daily", is_final)
    assert "Near name: revenue_daily" in answer.text


async def test_a_search_that_was_cut_short_says_so(bot, airflow, monkeypatch):
    monkeypatch.setattr(similar_names, "DAGS_PER_LIST", 10)
    monkeypatch.setattr(similar_names, "MOST_DAGS_COMPARED", 20)
    airflow.add_dags(29)
    airflow.add_dag("revenue_daily")
    unlike = await bot.slack.on_call.ask("/airflow why stock", is_final)
    assert "I compared only 20 of the 30 DAGs. None of those" in unlike.text
    alike = await bot.slack.on_call.ask("/airflow why revnue_daily", is_final)
    assert "I compared only 21 of the 30 DAGs. Near name: revenue_daily" in alike.text


async def test_a_restricted_dag_is_suggested_only_to_its_readers(airflow, tmp_path):
    airflow.add_dag("payroll", tags=["hr"])
    toml = f'[[fixes.readers]]\ntags = ["hr"]\nwho = ["{ENGINEER}"]'
    async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
        for command in ("why", "when", "eta", "check"):
            line = f"/airflow {command} pyaroll"
            assert "payroll" not in (await bot.slack.analyst.ask(line, is_final)).text
            assert "payroll" in (await bot.slack.on_call.ask(line, is_final)).text
