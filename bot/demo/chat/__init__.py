"""A local stand-in for Slack, with a chat page, that an unmodified Bolt app can talk to.

It follows Slack's documentation and has not been compared with the real service. Where that is
silent it takes the stricter reading, and it refuses the blocks and methods that it does not have.
"""

from bot.demo.chat.controls import NotPossibleError
from bot.demo.chat.delivery import NotAcknowledgedError
from bot.demo.chat.person import Person, Sent
from bot.demo.chat.standin import SlackStandIn
from bot.demo.chat.surfaces import Message, Modal
from bot.demo.chat.workspace import Workspace

__all__ = [
    "Message",
    "Modal",
    "NotAcknowledgedError",
    "NotPossibleError",
    "Person",
    "Sent",
    "SlackStandIn",
    "Workspace",
]
