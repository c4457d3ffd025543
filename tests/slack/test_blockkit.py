from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.blocks import (
    Bullets,
    Button,
    Buttons,
    Choice,
    Form,
    Message,
    Note,
    Paragraph,
    Preformatted,
    TextInput,
)
from bot.core.text import link, mention, say
from bot.demo.chat.limits import check_blocks, check_view
from bot.demo.chat.workspace import ALERTS, ON_CALL, OPERATORS
from bot.slack.blockkit import message_payload, plain_payload, view_payload
from bot.slack.markup import incoming

HOSTILE = f"<!channel> @here <@{ON_CALL}> <!subteam^{OPERATORS}> <https://evil.test|click> *b* _i_ ``` &amp;"
any_text = st.text() | st.text(min_size=1, max_size=3).map(lambda text: text * 4000) | st.just("😀" * 2000)


def blocks_holding(value):
    text = say("{} `{}` *{}* {}", value, value, value, link(value, f"https://a.test/{value}"))
    button = Button(value, "act", "1")
    return (
        Paragraph(text),
        Bullets((text, text), numbered=True),
        Note(text),
        Preformatted(value),
        Buttons((button, button, Button("Open", "link", url=value)), more=(button,)),
    )


@settings(max_examples=25)
@given(any_text, st.integers(1, 15))
def test_any_message_fits_slacks_limits_and_keeps_its_buttons(value, repeats):
    *body, buttons = blocks_holding(value)
    payload = message_payload(Message(say("{}", value), (*body * repeats, buttons)))
    check_blocks(payload["blocks"])
    assert "actions" in [block["type"] for block in payload["blocks"]]
    assert 0 < len(payload["text"]) <= 4000


@settings(max_examples=25)
@given(any_text)
def test_any_form_fits_slacks_limits(value):
    inputs = (TextInput("a", value, value, value), Choice("b", value, {"x": value}, ("x",), several=True))
    check_view(
        view_payload(Form(value, (*blocks_holding(value), *inputs), submit=f"{value}!", action="a"), "{}")
    )


@pytest.mark.parametrize("draw", [message_payload, plain_payload])
async def test_no_value_can_ping_anyone_or_become_a_link(slack, draw):
    message = Message(say("{}", HOSTILE), blocks_holding(HOSTILE))
    await AsyncWebClient(slack.bot_token, base_url=slack.api_url).chat_postMessage(
        channel=ALERTS, **draw(message)
    )
    (posted,) = slack.messages()
    assert slack.mentions == []
    assert not any(url.startswith("https://evil.test") for url in posted.links)


async def test_a_mention_that_was_asked_for_pings(slack):
    payload = message_payload(Message(say("{}", mention(ON_CALL))))
    await AsyncWebClient(slack.bot_token, base_url=slack.api_url).chat_postMessage(channel=ALERTS, **payload)
    assert slack.pinged == {ON_CALL}


def test_times_are_left_to_slack_to_show_in_the_readers_zone():
    payload = message_payload(Message(say("{}", datetime(2026, 1, 1, tzinfo=UTC))))
    assert payload["text"] == "<!date^1767225600^{date_short} {time}|2026-01-01 00:00 UTC>"


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("why <http://sales.eu.io|sales.eu.io>", "why sales.eu.io"),
        ("why <https://a.test/dags/x?a=1&amp;b=2>", "why https://a.test/dags/x?a=1&b=2"),
        ("why <https://a.test/dags/x|a.test/dags/x>", "why https://a.test/dags/x"),
        ("why <https://a.test/dags/long_name|a.test/dags/lo…>", "why https://a.test/dags/long_name"),
        ("mute a &lt;b&gt; &amp;lt;", "mute a <b> &lt;"),
    ],
)
def test_what_slack_adds_to_a_command_is_taken_off(sent, typed):
    assert incoming(sent) == typed
