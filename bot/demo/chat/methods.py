"""The Web API methods, as functions from arguments to an answer or a refusal."""

from collections.abc import Callable
from typing import Any

from bot.demo.chat.controls import new_id
from bot.demo.chat.interactions import Interactions
from bot.demo.chat.limits import Refusal
from bot.demo.chat.shapes import length
from bot.demo.chat.store import ChatStore
from bot.demo.chat.surfaces import File, Message
from bot.demo.chat.workspace import BOT, BOT_USER, TEAM, Channel, Json

_UPDATE_TEXT_LENGTH = 4000


class Methods:
    def __init__(self, store: ChatStore, interactions: Interactions) -> None:
        self._store, self._interactions, self._workspace = store, interactions, store.workspace
        self._table: dict[str, tuple[Callable[[Json], Json], str | None]] = {
            "auth.test": (self._auth_test, None),
            "chat.postEphemeral": (self._post_ephemeral, "chat:write"),
            "chat.postMessage": (self._post_message, "chat:write"),
            "chat.update": (self._update, "chat:write"),
            "conversations.history": (self._history, None),
            "conversations.info": (self._channel_info, None),
            "conversations.list": (self._channel_list, None),
            "conversations.replies": (self._replies, None),
            "files.completeUploadExternal": (self._complete_upload, "files:write"),
            "files.getUploadURLExternal": (self._begin_upload, "files:write"),
            "usergroups.list": (self._group_list, "usergroups:read"),
            "usergroups.users.list": (self._group_members, "usergroups:read"),
            "users.list": (self._user_list, "users:read"),
            "users.info": (self._user_info, "users:read"),
            "views.open": (self._open_view, None),
            "views.update": (self._update_view, None),
        }

    def call(self, method: str, args: Json) -> Json:
        if method not in self._table:
            raise Refusal("unknown_method", "the stand-in does not have this method")
        handler, scope = self._table[method]
        if scope:
            self._need(scope)
        return handler(args)

    def _need(self, scope: str) -> None:
        if scope not in self._workspace.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self._workspace.scopes)))

    def _channel(self, channel_id: object, access: str | None = None) -> Channel:
        channel = self._workspace.channels.get(str(channel_id))
        if not channel or (channel.private and BOT_USER not in channel.members):
            raise Refusal("channel_not_found", str(channel_id))
        if access:
            self._need(f"{'groups' if channel.private else 'channels'}:{access}")
        return channel

    def _writable(self, channel_id: object, *, members_only: bool = False) -> Channel:
        channel = self._channel(channel_id)
        if channel.archived:
            raise Refusal("is_archived", channel.id)
        if BOT_USER not in channel.members and (
            members_only or "chat:write.public" not in self._workspace.scopes
        ):
            raise Refusal("not_in_channel", channel.id)
        return channel

    def _destination(self, args: Json) -> Channel:
        """Only posting takes a public channel's name or a user in place of an id."""
        name = str(args.get("channel"))
        user = self._workspace.users.get(name)
        channel = self._workspace.direct_channel(user) if user else self._workspace.find_channel(name)
        return self._writable(channel.id if channel and (user or not channel.private) else name)

    def _stored(self, channel: Channel, ts: object, error: str = "message_not_found") -> Message:
        message = self._store.find(channel.id, ts)
        if not message or message.ephemeral:
            raise Refusal(error, repr(ts))
        return message

    def _auth_test(self, _: Json) -> Json:
        return {
            "url": f"{self._store.url}/",
            "team": self._workspace.name,
            "team_id": TEAM,
            "user": self._workspace.users[BOT_USER].handle,
            "user_id": BOT_USER,
            "bot_id": BOT,
            "is_enterprise_install": False,
        }

    def _post_message(self, args: Json) -> Json:
        message = self._store.post(
            self._destination(args).id, args, broadcast=bool(args.get("reply_broadcast"))
        )
        return {"channel": message.channel, "ts": message.ts, "message": message.payload()}

    def _post_ephemeral(self, args: Json) -> Json:
        channel = self._destination(args)
        if args.get("user") not in channel.members:
            raise Refusal("user_not_in_channel")
        return {"message_ts": self._store.post(channel.id, args, only_for=args["user"]).ts}

    def _update(self, args: Json) -> Json:
        message = self._stored(self._writable(args.get("channel")), args.get("ts"))
        if message.user != BOT_USER:
            raise Refusal("cant_update_message")
        if length(str(args.get("text") or "")) > _UPDATE_TEXT_LENGTH:
            raise Refusal("msg_too_long")
        self._store.edit(message, args)
        return {
            "channel": message.channel,
            "ts": message.ts,
            "text": message.fallback,
            "message": message.payload(),
        }

    def _channel_info(self, args: Json) -> Json:
        return {"channel": _describe(self._channel(args.get("channel"), "read"))}

    def _channel_list(self, args: Json) -> Json:
        wanted = {"private" in kind for kind in args.get("types", "public_channel").split(",")}
        for private in wanted:
            self._need("groups:read" if private else "channels:read")
        channels = [
            _describe(channel)
            for channel in self._workspace.channels.values()
            if channel.private in wanted
            and channel.id.startswith("C")
            and (BOT_USER in channel.members or not channel.private)
            and not (channel.archived and args.get("exclude_archived"))
        ]
        return _page("channels", channels, args)

    def _readable(self, args: Json) -> Channel:
        channel = self._channel(args.get("channel"), "history")
        if BOT_USER not in channel.members:
            raise Refusal("not_in_channel", channel.id)
        return channel

    def _history(self, args: Json) -> Json:
        channel = self._readable(args)
        messages = [
            message
            for message in reversed(self._store.messages)
            if message.channel == channel.id and (message.broadcast or not message.thread_ts)
        ]
        return self._message_page(_between(messages, args), args)

    def _replies(self, args: Json) -> Json:
        parent = self._stored(self._readable(args), args.get("ts"), "thread_not_found")
        return self._message_page([parent, *_between(self._store.replies(parent), args)], args)

    def _message_page(self, messages: list[Message], args: Json) -> Json:
        everything = bool(args.get("include_all_metadata"))
        payloads = [message.payload(all_metadata=everything) for message in messages if not message.ephemeral]
        return _page("messages", payloads, args)

    def _user_info(self, args: Json) -> Json:
        if not (user := self._workspace.users.get(args.get("user", ""))):
            raise Refusal("user_not_found")
        return {
            "user": {
                "id": user.id,
                "team_id": user.team,
                "name": user.handle,
                "real_name": user.name,
                "profile": {"real_name": user.name, "display_name": user.name},
                "deleted": False,
                "is_bot": user.id == BOT_USER,
                "is_stranger": user.outsider,
            }
        }

    def _group_list(self, _: Json) -> Json:
        groups = self._workspace.groups.values()
        return {"usergroups": [{"id": each.id, "handle": each.handle, "team_id": TEAM} for each in groups]}

    def _user_list(self, _args: Json) -> Json:
        users = (each for each in self._workspace.users.values() if not each.outsider)
        return {"members": [self._user_info({"user": each.id})["user"] for each in users]}

    def _group_members(self, args: Json) -> Json:
        if not (group := self._workspace.groups.get(args.get("usergroup", ""))):
            raise Refusal("no_such_subteam")
        return {"users": sorted(group.members)}

    def _open_view(self, args: Json) -> Json:
        trigger_id = args.get("trigger_id", "")
        trigger = self._interactions.live_trigger(trigger_id)
        modal = self._store.open_modal(args.get("view"), trigger.user, trigger_id)
        trigger.used = True
        return {"view": modal.payload()}

    def _update_view(self, args: Json) -> Json:
        modal = self._store.find_modal(args.get("view_id"))
        if not (modal and modal.open):
            raise Refusal("not_found", "the modal is closed")
        if args.get("hash") not in (None, modal.hash):
            raise Refusal("hash_conflict")
        self._store.update_modal(modal, args.get("view"))
        return {"view": modal.payload()}

    def _begin_upload(self, args: Json) -> Json:
        if not args.get("filename") or _number(args, "length", 0) < 1:
            raise Refusal("invalid_arguments", "a file needs a name and at least one byte")
        file = File(new_id("F"), args["filename"])
        self._store.files[file.id] = file
        return {"file_id": file.id, "upload_url": f"{self._store.url}/upload/{file.id}"}

    def _complete_upload(self, args: Json) -> Json:
        channel_id = args.get("channel_id") or args.get("channels")
        channel = self._writable(channel_id, members_only=True) if channel_id else None
        files = []
        for named in args.get("files", []):
            file = self._store.files.get(named.get("id"))
            if not file or not file.content or file.complete:
                raise Refusal("file_not_found")
            file.title, file.complete = named.get("title") or file.name, True
            files.append(file)
        if channel:
            self._store.post(channel.id, {**args, "text": args.get("initial_comment")}, files=files)
        urls = {file.id: f"{self._store.url}/files/{file.id}" for file in files}
        return {
            "files": [
                {"id": file.id, "title": file.title, "url_private": urls[file.id], "permalink": urls[file.id]}
                for file in files
            ]
        }


def _describe(channel: Channel) -> Json:
    return {
        "id": channel.id,
        "name": channel.name,
        "is_private": channel.private,
        "is_archived": channel.archived,
        "is_shared": channel.shared,
        "is_ext_shared": channel.shared,
        "is_member": BOT_USER in channel.members,
    }


def _number(args: Json, name: str, default: float) -> float:
    try:
        return float(args.get(name) or default)
    except ValueError:
        raise Refusal("invalid_arguments", f"{name} must be a number") from None


def _between(messages: list[Message], args: Json) -> list[Message]:
    oldest, latest = _number(args, "oldest", 0), _number(args, "latest", float("inf"))
    edges = (oldest, latest) if args.get("inclusive") else ()
    return [each for each in messages if oldest < float(each.ts) < latest or float(each.ts) in edges]


def _page(key: str, items: list[Any], args: Json) -> Json:
    start = int(_number(args, "cursor", 0))
    end = start + int(_number(args, "limit", 100))
    more = end < len(items)
    return {
        key: items[start:end],
        "has_more": more,
        "response_metadata": {"next_cursor": str(end) if more else ""},
    }
