"""Values from a log fill the advice where log text is allowed, and appear nowhere else."""

import pytest
from sqlalchemy import select

from bot.incidents.tables import incidents
from tests.incidents.harness import ALERTS, traceback

HOST = "canary-db.example.com"
LOG = traceback(f'OperationalError: could not translate host name "{HOST}" to address: Name does not resolve')
WITH_VALUES, WITHOUT = f"the host name {HOST} did not resolve", "a host name did not resolve"


@pytest.fixture
def alerted(start, airflow):
    async def alerted(toml=""):
        bot = await start(toml)
        airflow.add_failure("orders", LOG)
        await bot.polls()
        return bot

    return alerted


def stored(folder):
    return b"".join(file.read_bytes() for file in folder.glob("dagmedic.db*")).decode("latin-1")


async def test_an_alert_and_why_name_the_value_in_the_headline_and_the_next_step(alerted, tmp_path):
    bot = await alerted()
    for words in (*bot.alerts(), await bot.type("why orders"), await bot.type("incidents 1")):
        assert WITH_VALUES in words
        assert HOST in words.partition("Next:")[2]
    assert HOST in stored(tmp_path)


@pytest.mark.parametrize("excerpts", ["exception-type", "none"])
async def test_excerpts_keeps_it_from_the_alert_why_the_store_and_the_recording(alerted, tmp_path, excerpts):
    bot = await alerted(f'excerpts = "{excerpts}"')
    for words in (*bot.alerts(), await bot.type("why orders"), await bot.type("incidents 1")):
        assert WITHOUT in words
        assert HOST not in words
    async with bot.service.database.transaction() as transaction:
        assert await transaction.scalar(select(incidents.c.evidence))
    assert HOST not in stored(tmp_path)


@pytest.mark.parametrize(("shared", "setting"), [([ALERTS], ""), ([], "log_text = false")])
async def test_a_channel_without_log_text_never_has_it(alerted, airflow, chat, shared, setting):
    chat.shared_channels.update(shared)
    bot = await alerted(f'[[alerts.routes]]\nchannel = "{ALERTS}"\n{setting}')
    (post,) = bot.posts()
    assert WITHOUT in bot.alerts()[0]
    seen = [repr(post.message)]
    for dag_id in ("refunds", "orders"):
        airflow.add_failure(dag_id, LOG)
        await bot.polls()
        seen.append(repr(post.message))
    for dag_id in ("refunds", "orders"):
        bot.succeeds(dag_id)
    await bot.polls()
    assert "refunds" in seen[-1]
    assert HOST not in repr([seen, bot.posts(), chat.thread_of(post)])


@pytest.mark.parametrize("excerpts", ["masked", "exception-type", "none"])
async def test_status_has_it_only_where_why_has(alerted, tmp_path, excerpts):
    bot = await alerted(f'excerpts = "{excerpts}"')
    words = await bot.type("status")
    assert "orders" in words
    assert (HOST in words) == (HOST in stored(tmp_path)) == (excerpts == "masked")


async def test_the_list_of_incidents_and_the_digest_never_have_it(alerted):
    bot = await alerted('[alerts]\ndigest_at = "8am"')
    listed = await bot.type("incidents")
    await bot.passes(hours=24)
    (digest,) = [words for words in bot.alerts() if "in the last day" in words]
    for words in (listed, digest):
        assert "orders" in words
        assert HOST not in words


@pytest.mark.parametrize("setting", ["", 'pagerduty_key = "routing-key-1"'])
async def test_a_webhook_never_has_it(alerted, pager, setting):
    await alerted(pager.toml(setting))
    assert WITHOUT in str(pager.taken)
    assert HOST not in str(pager.taken)
