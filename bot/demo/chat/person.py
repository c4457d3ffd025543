"""Acts as one person in the workspace. Tests and the chat page both go through it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.demo.chat.controls import Answer, Control, NotPossibleError, new_id
from bot.demo.chat.delivery import Delivery, Kind
from bot.demo.chat.interactions import Interactions
from bot.demo.chat.limits import Refusal
from bot.demo.chat.markup import as_sent
from bot.demo.chat.submissions import form_errors, form_state, settle
from bot.demo.chat.surfaces import Message, Modal
from bot.demo.chat.waiting import Match, Waiter
from bot.demo.chat.workspace import ALERTS, APP, BOT_USER, TEAM, Channel, Json, User

_DOMAIN = "stand-in"


@dataclass
class Sent:
    """A command, click or message that a person sent, with ways to wait for the app's response."""

    person: "Person"
    since: int
    trigger_id: str | None
    replay: Callable[[], Awaitable[Json]] = field(repr=False)  # resends the payload; returns the ack
    ack: Json = field(default_factory=dict)

    async def reply(self, match: Match[Message] = None, *, within: float | None = None) -> Message:
        """Waits for a message from the app that this person can see, posted or changed afterwards."""

        def fresh() -> list[Message]:
            return [
                each for each in self.person.messages() if each.user == BOT_USER and each.changed > self.since
            ]

        return await self.person.waiter.newest(fresh, match, f"a reply to {self.person.user.name}", within)

    async def modal(self, match: Match[Modal] = None, *, within: float | None = None) -> Modal:
        """The modal that this opened."""

        def opened() -> list[Modal]:
            return [each for each in self.person.modals() if each.trigger_id == self.trigger_id]

        return await self.person.waiter.newest(opened, match, f"a modal for {self.person.user.name}", within)


class Person:
    def __init__(self, user: User, waiter: Waiter, interactions: Interactions, delivery: Delivery) -> None:
        self.user, self.id, self.waiter = user, user.id, waiter
        self._store, self._workspace = waiter.store, waiter.store.workspace
        self._interactions, self._delivery = interactions, delivery

    def messages(self) -> list[Message]:
        """All that this person can see, oldest first."""
        channels = self._workspace.channels
        return [
            message
            for message in self._store.messages
            if message.only_for in (None, self.id) and channels[message.channel].open_to(self.user)
        ]

    def modals(self) -> list[Modal]:
        return [modal for modal in self._store.modals if modal.user == self.id and modal.open]

    async def command(self, line: str, channel: str = ALERTS, *, raw: bool = False) -> Sent:
        """Type a slash command. Unless `raw`, its text is escaped and linked as Slack does."""
        where = self._channel(channel)
        name, *rest = line.split(maxsplit=1) or [""]
        if name.lower() != self._workspace.command or self.user.outsider:
            raise NotPossibleError(f"{name} is not a valid command for {self.user.name}.")
        payload = {
            "command": self._workspace.command,
            "text": "".join(rest) if raw else as_sent("".join(rest), self._workspace),
            "user_id": self.id,
            "user_name": self.user.handle,
            "channel_id": where.id,
            "channel_name": where.name,
            "team_id": TEAM,
            "team_domain": _DOMAIN,
            "api_app_id": APP,
            "is_enterprise_install": "false",
            "response_url": self._interactions.response_url(self.id, where.id),
            "trigger_id": self._interactions.trigger_id(self.id),
        }

        def show(ack: Json) -> None:
            if ack.get("response_type") == "in_channel":
                self._store.post(where.id, {"text": f"{name} {payload['text']}"}, user=self.id)
            if ack.get("text") or ack.get("blocks"):
                self._interactions.reply(self.id, where.id, ack)

        return await self._send("slash_commands", payload, name, show)

    async def ask(
        self, line: str, match: Match[Message] = None, channel: str = ALERTS, *, within: float | None = None
    ) -> Message:
        """Type a slash command and wait for its reply."""
        return await (await self.command(line, channel)).reply(match, within=within)

    async def say(self, text: str, where: Message | str = ALERTS) -> Sent | None:
        """Write in a channel or in a message's thread. The app hears of it only when it is mentioned."""
        channel = self._channel(where.channel if isinstance(where, Message) else where)
        content = {"text": as_sent(text, self._workspace), "thread_ts": getattr(where, "ts", None)}
        message = self._store.post(channel.id, content, user=self.id)
        heard = BOT_USER in channel.members and "app_mentions:read" in self._workspace.scopes
        if not (heard and f"<@{BOT_USER}>" in message.fallback):
            return None
        event = {
            "type": "app_mention",
            "channel": channel.id,
            "event_ts": message.ts,
            "user_team": self.user.team,
        }
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event_id": new_id("Ev"),
            "event_time": int(self._store.clock()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": channel.shared,
            "event": message.payload() | event,
        }
        return await self._send("events_api", payload, "The mention")

    async def mention(self, text: str, where: Message | str = ALERTS) -> Sent:
        """Say `@dagmedic text`."""
        if sent := await self.say(f"{self._workspace.label(BOT_USER)} {text}", where):
            return sent
        raise NotPossibleError(
            "The app does not hear mentions there: it is not a member, or lacks the scope."
        )

    async def click(self, on: Message | Modal, name: str) -> Sent:
        """Press the button with this action id (or its start) or label."""
        control = on.control(name)
        if control.element["type"] != "button":
            raise NotPossibleError(f"{control.action_id} is not a button; choose one of {control.options}.")
        return await self.act(on, control, {})

    async def choose(self, on: Message | Modal, name: str, option: str | list[str]) -> Sent:
        """Pick from a menu, by an option's value or label (or its start)."""
        control = on.control(name)
        return await self.act(on, control, {control.key: option})

    async def act(self, on: Message | Modal, control: Control, answers: Mapping[str, Answer]) -> Sent:
        """Use a control while the fields, by `Control.key`, hold these answers."""
        answer = answers.get(control.key)
        action = {"action_id": control.action_id, "block_id": control.block["block_id"]}
        payload = self._interaction("block_actions", on if isinstance(on, Modal) else None)
        payload["actions"] = [action | control.state(answer) | {"action_ts": self._store.next_ts()}]
        values = form_state(on, answers)
        if isinstance(on, Modal):
            payload |= {"container": {"type": "view", "view_id": on.id}, "view": on.payload(values)}
        elif on.only_for not in (None, self.id):
            raise NotPossibleError(f"{self.user.name} cannot see {on!r}")
        else:
            channel = self._channel(on.channel)
            container = {"message_ts": on.ts, "channel_id": channel.id, "is_ephemeral": on.ephemeral}
            payload |= {
                "container": {
                    "type": "message",
                    **container,
                    **({"thread_ts": on.thread_ts} if on.thread_ts else {}),
                },
                "channel": {"id": channel.id, "name": channel.name},
                "state": {"values": values},
                "response_url": self._interactions.response_url(self.id, channel.id, on),
                **({} if on.ephemeral else {"message": on.payload()}),
            }
        return await self._send("interactive", payload, f"The click on {control.label or control.action_id}")

    async def submit(self, modal: Modal, values: Mapping[str, Answer] | None = None) -> Sent:
        """Fill in fields, by action id, label or block id, and submit. The rest keep their initial values."""
        if not (modal.open and modal.submit_label):
            raise NotPossibleError(f"There is no submit button on {modal!r}")
        state = form_state(modal, values or {})
        if errors := form_errors(modal, state):
            modal.errors, modal.changed = errors, self._store.mark_changed()
            raise NotPossibleError(f"The form is not complete: {' '.join(errors.values())}")
        payload: Json = self._interaction("view_submission", modal) | {
            "view": modal.payload(state),
            "response_urls": [],
        }
        return await self._send(
            "interactive",
            payload,
            "The submission",
            lambda ack: settle(self._store, modal.id, ack, payload["trigger_id"]),
        )

    async def cancel(self, modal: Modal) -> None:
        self._require_own(modal)
        self._store.close_modal(modal)

    def _require_own(self, modal: Modal | None) -> None:
        if modal and modal.user != self.id:
            raise NotPossibleError(f"{self.user.name} cannot see {modal!r}")

    def _channel(self, id_or_name: str) -> Channel:
        channel = self._workspace.find_channel(id_or_name)
        if not channel or channel.archived or not channel.open_to(self.user):
            raise NotPossibleError(f"{self.user.name} cannot write in {id_or_name}.")
        return channel

    def _interaction(self, kind: str, modal: Modal | None) -> Json:
        self._require_own(modal)
        return {
            "type": kind,
            "user": {
                "id": self.id,
                "username": self.user.handle,
                "name": self.user.handle,
                "team_id": self.user.team,
            },
            "team": {"id": TEAM, "domain": _DOMAIN},
            "enterprise": None,
            "is_enterprise_install": False,
            "api_app_id": APP,
            "trigger_id": self._interactions.trigger_id(self.id),
        }

    async def _send(
        self, kind: Kind, payload: Json, what: str, show: Callable[[Json], None] | None = None
    ) -> Sent:
        attempts = -1

        async def deliver() -> Json:
            nonlocal attempts
            attempts += 1
            ack = await self._delivery.deliver(kind, payload, what, attempts)
            try:
                if show:
                    show(ack)
            except Refusal as refusal:
                self._store.reject("ack", refusal)
            return ack

        sent = Sent(self, self._store.version, payload.get("trigger_id"), deliver)
        sent.ack = await deliver()
        return sent
