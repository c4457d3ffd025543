"""`dagmedic demo`, as a newcomer meets it: in a browser, from an alert to a green run, then Ctrl-C."""

import asyncio
import re
import signal
from contextlib import asynccontextmanager, suppress

import psutil
import pytest
from playwright.async_api import expect

from bot.demo.airflow.api import Api
from tests.support.browser import find_chromium, open_page
from tests.support.replica import CHECKOUT, bare_environment

pytestmark = pytest.mark.live

PATIENCE_SECONDS = 600
SOON = {"timeout": PATIENCE_SECONDS * 1000}


@asynccontextmanager
async def running_demo(folder):
    environment = bare_environment() | {"TMPDIR": str(folder)}
    demo = await asyncio.create_subprocess_exec(
        *CHECKOUT, "demo", "--no-browser", env=environment, stdout=asyncio.subprocess.PIPE
    )
    try:
        progress = await asyncio.wait_for(demo.stdout.readuntil(b"\nCtrl-C"), PATIENCE_SECONDS)
        yield demo, *re.findall(r"http://\S+", progress.decode())
    finally:
        with suppress(ProcessLookupError):
            demo.kill()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


async def test_from_an_alert_to_a_green_run(tmp_path):
    find_chromium()
    async with running_demo(tmp_path) as (demo, airflow_url, page_url):
        async with open_page(page_url) as page:
            await expect(page.get_by_role("note")).to_contain_text("stands in for Slack")
            messages = page.get_by_role("log", name="Messages").get_by_role("article")
            alert = messages.filter(has_text="exchange_rates").first
            await expect(alert).to_contain_text("A retry should help", **SOON)
            await expect(alert.get_by_role("button", name="Retry later")).to_be_visible()
            await alert.get_by_role("button", name="Retry…").click()
            await expect(page.get_by_role("dialog")).to_contain_text("fetch_rates will be cleared", **SOON)
            await page.get_by_role("dialog").get_by_role("button", name="Retry", exact=True).click()
            await expect(alert).to_contain_text("exchange_rates: recovered", **SOON)
            runs = Api(airflow_url, 3).get("/dags/exchange_rates/dagRuns")["dag_runs"]
            assert [run["state"] for run in runs] == ["success"]

            await page.keyboard.press("Escape")  # a slow Airflow leaves the modal open, saying "Received"
            await expect(page.get_by_role("dialog")).to_be_hidden()
            await page.get_by_role("textbox", name="Message").fill("/airflow why ledger_close")
            await page.keyboard.press("Enter")
            private = messages.filter(has_text="Only visible to you")
            await expect(private.last).to_contain_text("start_date", **SOON)

            await page.get_by_role("button", name="Deploy a bug").click()
            deployed = messages.filter(has_text="new since an edit to order_totals.py").first
            await expect(deployed).to_contain_text('+ total = sum(row["amount"]', **SOON)
            await page.get_by_role("button", name="Revert that deploy").click()
            await expect(deployed).to_contain_text("A retry should help", **SOON)

        started = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(signal.SIGINT)
        assert await asyncio.wait_for(demo.wait(), PATIENCE_SECONDS) == 0
    assert len(started) > 3
    assert [process for process in started if is_alive(process)] == []
    assert list(tmp_path.glob("dagmedic-*")) == []
