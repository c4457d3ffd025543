"""The chat page in a real browser, with a real Bolt app behind it."""

import io
import re

import aiohttp
import pytest
from PIL import Image
from playwright.async_api import expect
from slack_sdk.web.async_client import AsyncWebClient

from bot.core.errors import UserError
from bot.demo.chat import SlackStandIn
from bot.demo.chat.workspace import ALERTS, ANALYST, FINANCE, PARTNER
from tests.support.browser import PHONE, chromium, find_chromium, open_page, screenshot
from tests.support.sample_slack_app import CONTROLS, option, over_socket, plain, post_alert


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture
def heard():
    return []


@pytest.fixture
async def slack(heard):
    async with SlackStandIn(deadline=20) as slack, over_socket(slack, heard):
        await slack.connected()
        yield slack
        assert slack.problems == []


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url)


@pytest.fixture
async def page(slack, browser):
    async with open_page(slack.url, browser=browser, timezone_id="Asia/Tokyo") as page:
        yield page


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def write(page, box, text):
    await page.get_by_role("textbox", name=box).fill(text)
    await page.keyboard.press("Enter")


async def test_a_private_reply_is_seen_only_by_the_asker(page):
    await write(page, "Message", "/airflow quick")
    await expect(page.get_by_role("article")).to_contain_text(re.compile("Only visible to you.*At once"))
    await page.get_by_label("You are").select_option(ANALYST)
    await expect(page.get_by_role("article")).to_have_count(0)


async def test_a_mistyped_command_is_explained_and_kept(page):
    await write(page, "Message", "/airflwo why")
    await expect(page.get_by_role("alert")).to_contain_text("/airflwo is not a valid command")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("/airflwo why")


async def test_a_modal_shows_errors_keeps_what_was_typed_and_submits(slack, page, heard):
    await post_alert(slack)
    await button(page, "Retry…").click()
    modal = page.get_by_role("dialog", name="Retry")
    await modal.get_by_role("checkbox", name="A", exact=True).check()
    await button(modal, "Go").click()
    await expect(modal.get_by_role("alert")).to_have_text("Please complete this required field.")
    await write(page, "Reason", "short")
    await expect(modal.get_by_role("alert")).to_have_text("Say more")
    await expect(modal.get_by_label("Reason")).to_have_value("short")
    await modal.get_by_label("Reason").fill("flaky")
    await button(modal, "Go").click()
    await expect(modal).to_be_hidden()
    values = heard[-1]["view"]["state"]["values"]
    assert values["why"]["reason"]["value"] == "flaky"
    assert values["runs"]["ticked"]["selected_options"] == [option("a"), option("b")]


async def test_escape_closes_a_modal_without_submitting(slack, page, heard):
    await post_alert(slack)
    await button(page, "Retry…").click()
    await page.get_by_label("Reason").press("Escape")
    await expect(page.get_by_role("dialog")).to_be_hidden()
    assert (slack.on_call.modals(), len(heard)) == ([], 1)


@pytest.mark.parametrize("kind", ["overflow", "static_select", "radio_buttons"])
async def test_a_choice_reaches_the_app_and_its_answer_updates_the_message(client, page, kind):
    menu = CONTROLS["elements"][-1] | {"type": kind}
    await client.chat_postMessage(channel=ALERTS, text="a", blocks=[{"type": "actions", "elements": [menu]}])
    message = page.get_by_role("article")
    if kind == "overflow":
        await button(message, "More options").click()
        await page.get_by_role("menuitem", name="Mute").click()
    elif kind == "static_select":
        await message.get_by_role("combobox").select_option("mute")
    else:
        await message.get_by_role("radio", name="Mute").click()
    await expect(message).to_contain_text("Chose mute")


async def test_a_button_that_asks_first_sends_nothing_when_declined(client, page, heard):
    confirm = {"title": plain("Sure?"), "text": plain("Really"), "confirm": plain("Yes"), "deny": plain("No")}
    deny = CONTROLS["elements"][1] | {"confirm": confirm}
    await client.chat_postMessage(channel=ALERTS, text="a", blocks=[{"type": "actions", "elements": [deny]}])
    for answer in ("No", "Yes"):
        await button(page, "Deny").click()
        await button(page.get_by_role("alertdialog"), answer).click()
    await expect(page.get_by_text("Not allowed")).to_be_visible()
    assert len(heard) == 1


async def test_a_thread_takes_mentions_and_no_commands(slack, page):
    await post_alert(slack)
    await button(page, "Reply in thread").click()
    await write(page, "Reply", "/airflow why")
    await expect(page.get_by_role("alert")).to_contain_text("Mention the bot instead")
    await write(page, "Reply", "@dagmedic why")
    await expect(page.get_by_role("log", name="Replies")).to_contain_text("Heard")
    await expect(button(page, "2 replies")).to_be_visible()


async def test_text_stays_text_and_nothing_is_fetched_from_elsewhere(slack, client, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    text = (
        "&lt;img src=x&gt; <javascript:alert(1)|script> <https://a.test/|web> <!date^0^{date_num} {time}|x>"
    )
    picture = {"type": "image", "image_url": "https://a.test/a.png", "alt_text": "<b>chart</b>"}
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": text}}, picture]
    await client.chat_postMessage(channel=ALERTS, text="a", blocks=blocks)
    message = page.get_by_role("article")
    await expect(message).to_contain_text("<img src=x> script web 1970-01-01 9:00 AM")
    await expect(message.get_by_role("link")).to_have_text(["web", "<b>chart</b>"])
    assert [url for url in requested if not url.startswith(slack.url)] == []


async def test_an_uploaded_picture_is_shown(client, page):
    picture = io.BytesIO()
    Image.new("RGB", (40, 20)).save(picture, "PNG")
    await client.files_upload_v2(channel=ALERTS, file=picture.getvalue(), filename="a.png", title="Runs")
    await expect(page.get_by_role("img", name="Runs")).to_have_js_property("naturalWidth", 40)


async def test_the_sidebar_runs_suggestions_and_scenes(slack, client, page):
    async def storm():
        await client.chat_postMessage(channel=FINANCE, text="Storm")
        return "Started"

    async def broken():
        raise UserError("Airflow is still starting.")

    slack.sidebar.suggestions.append("/airflow why x")
    slack.sidebar.scenes |= {"Start a storm": storm, "Break": broken}
    await button(page, "/airflow why x").click()
    await expect(page.get_by_role("article")).to_contain_text("You said why x")
    await button(page, "Break").click()
    await expect(page.get_by_role("alert")).to_contain_text("Airflow is still starting.")
    await button(page, "Start a storm").click()
    await expect(page.get_by_role("alert")).to_have_text("Started")
    await button(page, "finance-data").click()
    await expect(page.get_by_role("article")).to_contain_text("Storm")


async def test_an_outsider_sees_only_the_shared_channel(slack, page):
    await post_alert(slack)
    await expect(page.get_by_role("article")).to_have_count(1)
    await page.get_by_label("You are").select_option(PARTNER)
    await expect(page.get_by_role("region", name="Channels").get_by_role("button")).to_contain_text(
        ["partner-feeds"]
    )
    await expect(button(page, "data-alerts")).to_have_count(0)
    await expect(page.get_by_role("article")).to_have_count(0)


async def test_a_phone_never_scrolls_sideways_and_its_picture_holds_everything(
    slack, client, browser, tmp_path
):
    await client.chat_postMessage(channel=ALERTS, text=f"{'x' * 300}\n```{'y' * 300}```" + "\nline" * 50)
    async with open_page(slack.url, browser=browser, width=PHONE) as page:
        await expect(page.get_by_role("log", name="Messages")).to_have_js_property("scrollWidth", PHONE)
        message = await page.get_by_role("article").bounding_box()
    with Image.open(await screenshot(slack, tmp_path / "a.png", browser=browser, width=PHONE)) as picture:
        assert picture.width == PHONE
        assert picture.height > message["height"] > 800


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({}, 200),
        ({"headers": {"Origin": "https://elsewhere.test"}}, 403),
        ({"headers": {"Host": "elsewhere.test"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "same-site"}}, 403),
        ({"headers": {"Content-Type": "text/plain"}}, 415),
        ({"json": ["write"]}, 400),
        ({"json": {"do": "submit", "on": "V0", "answers": {"a": 1}}}, 400),
        ({"json": {"do": "cancel", "on": "V0"}}, 409),
    ],
)
async def test_the_page_endpoint_takes_only_its_own_pages_requests(slack, request_, status):
    deed = {"json": {"do": "write", "channel": ALERTS, "text": "hello"}}
    async with aiohttp.request("POST", f"{slack.url}/page", **deed | request_) as response:
        assert response.status == status
    assert len(slack.on_call.messages()) == (status == 200)


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_browser_is_a_skip_except_in_ci(monkeypatch, tmp_path, ci, outcome):
    monkeypatch.setenv("CHROMIUM", str(tmp_path / "absent"))
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="apt-get install") as caught:
        find_chromium()
    assert caught.type is outcome
