"""The webhook and the heartbeat, against a server of the test's own."""

from aiohttp import ClientTimeout
from prometheus_client import REGISTRY

from bot.core.ports import ChatError
from bot.notify import http
from tests.incidents.harness import BUG


async def test_a_severe_incident_is_opened_acknowledged_and_resolved_under_one_key(start, airflow, pager):
    bot = await start(pager.toml('token = "pager-token"'))
    airflow.add_failure("orders", BUG)
    await bot.polls()
    for dag_id in ("orders", "mild"):
        airflow.add_failure(dag_id, BUG)
    await bot.polls()
    await bot.click(bot.posts()[0], "Acknowledge")
    bot.succeeds("orders")
    await bot.polls()
    airflow.add_failure("orders", BUG)
    await bot.polls()

    assert [each["event"] for each in pager.taken] == ["open", "acknowledge", "resolve", "open"]
    assert len({each["key"] for each in pager.taken}) == 1
    assert (pager.taken[0]["subjects"], pager.taken[0]["severity"]) == (["orders"], "critical")
    assert pager.authorization == "Bearer pager-token"
    assert "customer_id" not in str(pager.taken)


async def test_with_a_routing_key_it_speaks_pagerdutys_events_api(start, airflow, pager):
    bot = await start(pager.toml('pagerduty_key = "routing-key-1"'))
    airflow.add_failure("orders", BUG)
    await bot.polls()
    (event,) = pager.taken
    assert (event["routing_key"], event["event_action"]) == ("routing-key-1", "trigger")
    assert event["payload"].keys() >= {"summary", "source", "severity"}


async def test_a_webhook_that_fails_is_reported_and_tried_again(start, airflow, pager):
    bot = await start(pager.toml())
    pager.status = 503
    airflow.add_failure("orders", BUG)
    await bot.passes(steps=6, minutes=6)
    _, warning = bot.alerts()
    assert "HTTP 503" in warning
    assert "secret-path" not in warning

    pager.status = 202
    await bot.passes(minutes=2)
    assert [each["event"] for each in pager.taken] == ["open"]


async def test_a_muted_dag_pages_nobody(start, airflow, pager):
    bot = await start(pager.toml())
    await bot.type("mute orders 1h")
    airflow.add_failure("orders", BUG)
    await bot.polls()
    assert not pager.taken


async def test_the_heartbeat_stops_when_alerts_cannot_get_out(start, airflow, chat, clock, pager):
    bot = await start(f'[alerts]\nheartbeat_url = "{pager.url}"')
    await bot.passes(steps=3, minutes=3)
    assert pager.taken == ["GET"] * 4

    chat.failures += [ChatError("credentials", "token_revoked")] * 100
    airflow.add_failure("orders", BUG)
    for _ in range(20):
        clock.advance(minutes=1)
        await bot.service.jobs.settle()
    assert len(pager.taken) == 4 + 11


async def test_the_heartbeat_stops_when_the_only_channel_is_archived(start, airflow, chat, clock, pager):
    bot = await start(f'[alerts]\nheartbeat_url = "{pager.url}"')
    await bot.polls()
    chat.failures += [ChatError("destination", "is_archived")] * 100
    airflow.add_failure("orders", BUG)
    for minute in range(20):
        if minute == 13:
            pager.taken.clear()
        clock.advance(minutes=1)
        await bot.service.jobs.settle()
    assert not pager.taken


async def test_a_page_that_pagerduty_refuses_is_sent_once_and_reported(start, airflow, pager):
    bot = await start(pager.toml('pagerduty_key = "routing-key-1"'))
    pager.status, pager.reason = 400, "Invalid routing key routing-key-1"
    dropped = {"webhook": "pager", "outcome": "dropped"}
    before = REGISTRY.get_sample_value("dagmedic_webhook_events_total", dropped)
    airflow.add_failure("orders", BUG)
    await bot.passes(steps=6, minutes=6)
    _, warning = bot.alerts()
    assert "Incident 1 did not reach the pager" in warning
    assert "Invalid routing key" in warning
    assert "routing-key-1" not in warning
    assert pager.calls == 1
    assert REGISTRY.get_sample_value("dagmedic_webhook_events_total", dropped) == before + 1


async def test_a_refused_resolve_is_reported_without_the_servers_words(start, airflow, pager):
    bot = await start(pager.toml())
    airflow.add_failure("orders", BUG)
    await bot.polls()
    pager.status, pager.reason = 422, "Cannot POST /secret-path"
    bot.succeeds("orders")
    await bot.polls()
    assert "still open in the pager" in bot.alerts()[-1]
    assert "secret-path" not in bot.alerts()[-1]


async def test_giving_up_on_a_webhook_after_a_day_is_reported(start, airflow, pager):
    bot = await start(pager.toml())
    pager.status = 429
    airflow.add_failure("orders", BUG)
    await bot.polls()
    await bot.passes(hours=25)
    assert any("failed for a day" in each for each in bot.alerts())


async def test_a_request_that_cannot_be_made_is_reported(start, airflow, pager):
    bot = await start(pager.toml('token = "two\\nlines"'))
    airflow.add_failure("orders", BUG)
    await bot.passes(steps=6, minutes=6)
    assert "is not taking incidents" in bot.alerts()[-1]


async def test_a_webhook_that_never_answers_takes_one_worker(start, airflow, pager, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", ClientTimeout(total=0.3))
    bot = await start(pager.toml().replace('"orders"', '"*"'))
    pager.is_silent = True
    for dag_id, error in (("orders", BUG), ("stock", "ZeroDivisionError: division by zero")):
        airflow.add_failure(dag_id, error)
    await bot.polls()
    pager.calls = 0
    bot.service.clock.advance(minutes=1)
    await bot.service.jobs.settle()
    assert pager.calls == 1

    monkeypatch.undo()  # on a busy machine, the short timeout would send an answered call twice
    pager.is_silent = False
    await bot.passes(steps=3, minutes=3)
    assert sorted(each["subjects"] for each in pager.taken) == [["orders"], ["stock"]]
