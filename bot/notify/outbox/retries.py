"""Decides what becomes of an outbox entry that was not delivered."""

from datetime import datetime, timedelta
from typing import Any

from bot.core.ports import ChatError, Place
from bot.notify.outbox.queue import Entry

TRIES = 3
SHORT_WAIT = timedelta(seconds=5)
LONG_WAIT = timedelta(minutes=1)  # no retry is set further ahead than this
# For this long, a server error is taken for an outage that will pass, and a lost answer is worth a search.
PATIENCE = timedelta(minutes=2)


def changes_after(
    error: ChatError, entry: Entry, place: Place, fallback: str | None, now: datetime
) -> dict[str, Any]:
    """The entry's new column values. `pending_since` is never among them, because the alarms read it.

    A refused update is posted anew. A refused post moves from its thread to its channel, and from there to
    the fallback channel. If that refuses it too, it waits and then starts again from where it belongs.
    """
    if not _is_about_the_entry(error, entry, now):
        wait = LONG_WAIT if error.kind == "credentials" else SHORT_WAIT
        return {"retry_at": now + min(error.retry_after or wait, LONG_WAIT)}
    failures = entry.failures + 1
    is_final = error.kind == "destination" or (error.kind == "gone" and entry.message_id)
    if failures < TRIES and not is_final:
        return {"failures": failures, "retry_at": now + SHORT_WAIT}
    if entry.message_id:
        posting = ("message_id", "posted_channel", "delivery_id", "attempted_at", "retry_at")
        return {**dict.fromkeys(posting), "failures": 0}
    if place.thread:
        return {"failures": failures, "thread_refusal": error.code}
    if can_fall_back(entry, place, fallback):
        return {"failures": failures, "refusal": error.code}
    return {
        "failures": max(failures, TRIES),
        "retry_at": now + LONG_WAIT,
        "refusal": None,
        "thread_refusal": None,
    }


def can_fall_back(entry: Entry, place: Place, fallback: str | None) -> bool:
    return not entry.refusal and fallback not in (None, entry.channel, place.channel)


def _is_about_the_entry(error: ChatError, entry: Entry, now: datetime) -> bool:
    """An outage, a rate limit or a bad token would hit any message, so none of them uses up a try."""
    if error.kind == "unknown":
        is_answer = not error.code.startswith("no answer")
        return is_answer and not entry.message_id and now - entry.pending_since > PATIENCE
    return error.kind not in ("wait", "credentials")
