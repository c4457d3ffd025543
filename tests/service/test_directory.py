"""Channels by name, in a workspace with more of them than Slack lists in a minute."""

import pytest

from bot.core.ports import ChatError
from bot.slack.directory import SlackDirectory

PAGES = 45


class Workspace:
    """One channel on each page. `refusals` are raised by the request with that number."""

    def __init__(self, refusals=None):
        self.refusals = refusals or {}
        self.requests = 0
        self.posts = []

    async def conversations_list(self, cursor, **_):
        self.requests += 1
        if refusal := self.refusals.get(self.requests):
            raise refusal
        page = int(cursor or 0)
        return {
            "channels": [{"name": f"team-{page}", "id": f"C{page:08}"}],
            "response_metadata": {"next_cursor": str(page + 1) if page + 1 < PAGES else ""},
        }

    async def post_privately(self, address):
        if address.startswith("#"):
            raise ChatError("destination", "channel_not_found")
        self.posts.append(address)


async def test_a_search_stops_at_its_channel_and_resumes_after_a_rate_limit():
    slack = Workspace({21: ChatError("wait", "ratelimited")})
    directory = SlackDirectory(slack)
    assert (await directory.channel_id("#Team-1"), slack.requests) == ("C00000001", 2)
    with pytest.raises(ChatError, match="ratelimited"):
        await directory.channel_id("#team-44")
    assert await directory.channel_id("#team-44") == "C00000044"
    for _ in range(2):
        with pytest.raises(ChatError, match="channel_not_found"):
            await directory.channel_id("#nowhere")
    assert slack.requests == PAGES + 1


async def test_a_search_begins_again_when_its_cursor_has_expired():
    directory = SlackDirectory(Workspace({3: ChatError("unknown", "invalid_cursor")}))
    with pytest.raises(ChatError):
        await directory.channel_id("#team-5")
    assert await directory.channel_id("#team-5") == "C00000005"


async def test_a_private_channel_is_posted_to_by_its_id():
    slack = Workspace()
    await SlackDirectory(slack).reach("#team-30", slack.post_privately)
    assert slack.posts == ["C00000030"]


async def test_a_private_channel_that_cannot_be_looked_up_counts_as_a_refusal():
    slack = Workspace({1: ChatError("credentials", "missing_scope")})
    with pytest.raises(ChatError, match="channel_not_found"):
        await SlackDirectory(slack).reach("#team-30", slack.post_privately)
