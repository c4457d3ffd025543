"""A route's mention by handle."""

import json
from unittest.mock import AsyncMock

from bot.core.blocks import Message
from bot.core.ports import ChatError
from bot.core.text import mention
from bot.demo.chat.workspace import ENGINEER, OPERATORS
from bot.slack import handles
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


async def test_a_handle_that_moves_is_followed_and_outlasts_a_failed_look_up(monkeypatch):
    monkeypatch.setattr(handles, "CACHED_SECONDS", 0)
    client, identity = AsyncMock(), AsyncMock(return_value={})
    known, pinged = handles.Handles(client, identity), []
    for group, failure in (("S0OLD", None), ("S0NEW", None), ("S0UNSEEN", ChatError("destination", "down"))):
        client.usergroups_list.return_value = {"usergroups": [{"handle": "on-call", "id": group}]}
        identity.side_effect = failure
        pinged.append((await known.as_ids(Message(mention("@on-call")))).headline.spans[0].value)
    assert pinged == ["S0OLD", "S0NEW", "S0NEW"]
