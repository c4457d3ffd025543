"""The stand-in's Web API and faults, through the real slack_sdk client."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import (
    ALERTS,
    ANALYST,
    ARCHIVED,
    DATA_TEAM,
    ENGINEER,
    FINANCE,
    GENERAL,
    LOCKED,
    ON_CALL,
    OPERATORS,
    PARTNER,
    SHARED,
)

MODAL = {"type": "modal", "title": {"type": "plain_text", "text": "Retry"}, "blocks": []}
STAFF = {ON_CALL, ENGINEER, ANALYST}


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def slack(clock):
    async with SlackStandIn(clock=clock, deadline=20) as slack:
        yield slack


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
async def command(slack):
    """The payload of a slash command that has just been acknowledged."""
    received = {}

    async def acknowledge(request):
        received.update(await request.post())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", acknowledge)
    async with Server(app) as server:
        slack.deliver_to(str(server.make_url("/")))
        await slack.on_call.command("/airflow why")
    return received


async def refusal(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response


async def error_of(call):
    return (await refusal(call))["error"]


def section(text, **flags):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **flags}}


def rich(part, element):
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{part}", "elements": [element]}]}


async def test_tokens_are_checked(slack, client):
    assert await error_of(client.auth_test(token="xoxb-wrong")) == "invalid_auth"
    assert await error_of(client.apps_connections_open(app_token=slack.bot_token)) == "not_allowed_token_type"
    assert [each.error for each in slack.problems] == ["invalid_auth", "not_allowed_token_type"]


async def test_scopes_are_reported_and_enforced(slack, client):
    slack.workspace.scopes = {"chat:write", "channels:history"}
    assert (await client.auth_test()).headers["x-oauth-scopes"] == "channels:history,chat:write"
    assert (await client.conversations_history(channel=ALERTS))["messages"] == []
    answer = await refusal(client.conversations_history(channel=FINANCE))
    assert (answer["error"], answer["needed"]) == ("missing_scope", "groups:history")
    assert await error_of(client.chat_postMessage(channel=GENERAL, text="a")) == "not_in_channel"


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"channel": ARCHIVED, "text": "a"}, "is_archived"),
        ({"channel": LOCKED, "text": "a"}, "channel_not_found"),
        ({"channel": "#nowhere", "text": "a"}, "channel_not_found"),
        ({"channel": ALERTS, "text": "a", "blocks": [section("")]}, "invalid_blocks"),
        ({"channel": ALERTS, "text": "a", "metadata": {"event_type": "x"}}, "invalid_metadata_schema"),
    ],
)
async def test_a_refused_post_is_recorded_and_not_shown(slack, client, message, error):
    assert await error_of(client.chat_postMessage(**message)) == error
    assert [(each.method, each.error) for each in slack.rejections] == [("chat.postMessage", error)]
    assert slack.messages() == []


async def test_only_posting_takes_a_channel_name(client):
    posted = await client.chat_postMessage(channel="#data-alerts", text="a")
    assert posted["channel"] == ALERTS
    update = {"channel": ALERTS, "ts": posted["ts"], "text": "b"}
    assert await error_of(client.chat_update(**update | {"channel": "#data-alerts"})) == "channel_not_found"
    assert await error_of(client.chat_update(**update | {"ts": "1.000000"})) == "message_not_found"
    assert await error_of(client.chat_update(**update | {"text": "x" * 4001})) == "msg_too_long"


async def test_history_gives_back_metadata_and_leaves_out_replies_and_private_messages(client, clock):
    await client.chat_postMessage(channel=ALERTS, text="old")
    clock.now += 10
    metadata = {"event_type": "alert", "event_payload": {"id": "7"}}
    ts = (await client.chat_postMessage(channel=ALERTS, text="new", metadata=metadata))["ts"]
    await client.chat_update(channel=ALERTS, ts=ts, text="edited")
    await client.chat_postMessage(channel=ALERTS, text="reply", thread_ts=ts)
    await client.chat_postEphemeral(channel=ALERTS, user=ON_CALL, text="private")

    recent = await client.conversations_history(
        channel=ALERTS, oldest=str(clock.now - 1), include_all_metadata=True
    )
    assert [(each["text"], each["metadata"]) for each in recent["messages"]] == [("edited", metadata)]
    pages = [page["messages"] async for page in await client.conversations_history(channel=ALERTS, limit=1)]
    assert [[each.get("metadata") for each in page] for page in pages] == [[{"event_type": "alert"}], [None]]
    thread = await client.conversations_replies(channel=ALERTS, ts=ts)
    assert [each["text"] for each in thread["messages"]] == ["edited", "reply"]


async def test_the_workspace_can_be_looked_up(client):
    assert (await client.conversations_info(channel=SHARED))["channel"]["is_ext_shared"] is True
    assert (await client.conversations_info(channel=ALERTS))["channel"]["is_ext_shared"] is False
    private = await client.conversations_list(types="private_channel")
    assert [channel["id"] for channel in private["channels"]] == [FINANCE]
    assert (await client.users_info(user=PARTNER))["user"]["is_stranger"] is True
    assert [group["id"] for group in (await client.usergroups_list())["usergroups"]] == [OPERATORS]
    assert set((await client.usergroups_users_list(usergroup=OPERATORS))["users"]) == {ON_CALL, ENGINEER}
    assert await error_of(client.usergroups_users_list(usergroup="S0NONE")) == "no_such_subteam"


async def test_a_file_is_uploaded_into_a_thread_and_can_then_be_an_image(slack, client):
    await client.chat_postMessage(channel=ALERTS, text="alert")
    [alert] = slack.messages()
    uploaded = await client.files_upload_v2(channel=ALERTS, thread_ts=alert.ts, file=b"PNG", filename="a.png")
    assert [file.content for file in slack.replies(alert)[0].files] == [b"PNG"]

    def show(file):
        image = {"type": "image", "alt_text": "Runs", "slack_file": {"id": file}}
        return client.chat_postMessage(channel=ALERTS, text="a", blocks=[image])

    await show(uploaded["file"]["id"])
    assert await error_of(show("F0NONE")) == "invalid_blocks"


@pytest.mark.parametrize(
    ("message", "pinged"),
    [
        ({"text": "<!here>"}, STAFF),
        ({"text": "@here"}, set()),
        ({"text": "@here", "link_names": True}, STAFF),
        ({"text": f"<@{ANALYST}>", "blocks": [section("quiet")]}, {ANALYST}),
        ({"blocks": [section("@channel!")]}, STAFF),
        ({"blocks": [section("@channel!", verbatim=True)]}, set()),
        ({"blocks": [section("&lt;!channel&gt; <#C0ALERTS01> me@here")]}, set()),
        ({"blocks": [section(f"```<!subteam^{OPERATORS}>```", verbatim=True)]}, {ON_CALL, ENGINEER}),
        ({"blocks": [section("`<@U123>`", verbatim=True)]}, {"U123"}),
        ({"blocks": [rich("preformatted", {"type": "text", "text": "<!here> @here"})]}, set()),
        ({"blocks": [rich("section", {"type": "user", "user_id": ANALYST})]}, {ANALYST}),
    ],
)
async def test_who_would_have_been_pinged(slack, client, message, pinged):
    await client.chat_postMessage(channel=ALERTS, **{"text": "a"} | message)
    assert slack.pinged == pinged


async def test_a_mention_added_by_an_edit_is_live_but_pings_nobody(slack, client):
    posted = await client.chat_postMessage(channel=ALERTS, text="a")
    await client.chat_update(channel=ALERTS, ts=posted["ts"], text="<!here>")
    assert ([mention.target for mention in slack.mentions], slack.pinged) == (["here"], set())


async def test_a_trigger_works_once_and_a_stale_hash_not_at_all(client, command):
    view = (await client.views_open(trigger_id=command["trigger_id"], view=MODAL))["view"]
    assert (
        await error_of(client.views_open(trigger_id=command["trigger_id"], view=MODAL))
        == "exchanged_trigger_id"
    )
    await client.views_update(view_id=view["id"], hash=view["hash"], view=MODAL)
    assert (
        await error_of(client.views_update(view_id=view["id"], hash=view["hash"], view=MODAL))
        == "hash_conflict"
    )


async def test_a_trigger_and_a_response_url_expire(slack, client, command, clock):
    respond = AsyncWebhookClient(command["response_url"]).send
    clock.now += 30 * 60
    assert (
        await error_of(client.views_open(trigger_id=command["trigger_id"], view=MODAL))
        == "expired_trigger_id"
    )
    assert (await respond(text="just in time")).status_code == 200
    clock.now += 1
    assert (await respond(text="late")).status_code == 404
    assert slack.rejections[-1].error == "expired_url"


async def test_a_response_url_works_five_times_and_a_commands_replaces_nothing(slack, command):
    respond = AsyncWebhookClient(command["response_url"]).send
    statuses = [(await respond(text="a", replace_original=True)).status_code for _ in range(6)]
    assert statuses == [200] * 5 + [404]
    assert [message.ephemeral for message in slack.on_call.messages()] == [True] * 5


async def test_faults_come_in_the_order_asked_for_and_are_not_the_apps_problems(slack, client):
    slack.faults.rate_limit("chat.postMessage", times=2, retry_after=7)
    slack.faults.server_error("chat.postMessage")
    slack.faults.error("chat.postMessage", "fatal_error")
    slack.faults.store_then_drop("chat.postMessage")

    def post():
        return client.chat_postMessage(channel=ALERTS, text="a")

    for _ in range(2):
        limited = await refusal(post())
        assert (limited.status_code, limited.headers["Retry-After"]) == (429, "7")
    assert (await refusal(post())).status_code == 500
    assert await error_of(post()) == "fatal_error"
    assert slack.messages() == []
    with pytest.raises(aiohttp.ClientError):
        await post()
    await post()
    assert (len(slack.messages()), slack.problems) == (2, [])
    outcomes = ["ratelimited", "ratelimited", "server_error", "fatal_error", "dropped", "ok"]
    assert [call.outcome for call in slack.calls("chat.postMessage")] == outcomes


async def test_a_stalled_call_has_been_carried_out(slack, client):
    slack.faults.store_then_stall("chat.postMessage", 600)
    posting = asyncio.create_task(client.chat_postMessage(channel=ALERTS, text="stored"))
    await slack.wait_for_message("stored")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(posting, 0.2)


async def test_nothing_is_stored_during_an_outage(slack, client):
    async with slack.outage():
        with pytest.raises(aiohttp.ClientError):
            await client.chat_postMessage(channel=ALERTS, text="lost")
    await client.chat_postMessage(channel=ALERTS, text="back")
    assert [message.text for message in slack.messages()] == ["back"]


async def test_each_channel_has_its_own_rate(slack, client, clock):
    slack.faults.limit_channels(per_second=1, burst=2)
    for channel in (ALERTS, ALERTS, DATA_TEAM):
        await client.chat_postMessage(channel=channel, text="a")
    assert (await refusal(client.chat_postMessage(channel=ALERTS, text="a"))).headers["Retry-After"] == "1"
    clock.now += 1
    await client.chat_postMessage(channel=ALERTS, text="a")
    assert (len(slack.messages(ALERTS)), len(slack.messages("#data-team"))) == (3, 1)


async def test_a_wait_that_times_out_shows_what_is_there(slack, client):
    await client.chat_postMessage(channel=ALERTS, text="*zombie* found")
    await refusal(client.chat_postMessage(channel=ARCHIVED, text="overlap"))
    with pytest.raises(
        TimeoutError, match=r"(?s)matching 'overlap'.*#data-alerts.*zombie found.*is_archived"
    ):
        await slack.wait_for_message("overlap", within=0.01)
