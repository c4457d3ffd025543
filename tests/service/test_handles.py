"""A route's mention by handle."""

import json

from bot.demo.chat.workspace import ENGINEER, OPERATORS
from tests.support.bot import running_bot


async def test_a_handle_pings_its_group_or_person_and_an_unknown_one_says_so(airflow, tmp_path):
    toml = '[[alerts.routes]]\nmention = ["@Data-Operators", "@engineer", "@nobody"]'
    async with running_bot(tmp_path, airflow.environment(), toml=toml) as bot:
        await bot.callback(dag_id="sales", run_id=airflow.fail("sales"))
        alert = await bot.slack.wait_for_message("sales")
        blocks = json.dumps(bot.slack.calls("chat.postMessage")[0].args["blocks"])
        assert f'"usergroup_id": "{OPERATORS}"' in blocks
        assert f'"user_id": "{ENGINEER}"' in blocks
        assert "@nobody (not found, so not pinged)" in alert.text
        assert bot.slack.problems == []
