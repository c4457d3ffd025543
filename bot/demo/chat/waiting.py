"""Waits for a message or modal. On a timeout, the error lists what is there instead."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.demo.chat.store import ChatStore
from bot.demo.chat.surfaces import Modal, Surface

T = TypeVar("T")
S = TypeVar("S", bound=Surface)

# Part of the visible text in any letter case, a pattern, a predicate, or None for anything.
Match = str | re.Pattern[str] | Callable[[S], object] | None

_SHOWN = 12


def matches(surface: S, match: Match[S]) -> bool:
    if match is None:
        return True
    if callable(match):
        return bool(match(surface))
    text = f"{surface.title}\n{surface.text}" if isinstance(surface, Modal) else surface.text
    return match.casefold() in text.casefold() if isinstance(match, str) else bool(match.search(text))


@dataclass
class Waiter:
    store: ChatStore
    patience: float

    async def until(self, find: Callable[[], T | None], what: str, within: float | None = None) -> T:
        seconds = self.patience if within is None else within
        try:
            return await asyncio.wait_for(self.store.until(find), seconds)
        except TimeoutError:
            store = self.store
            there = [*store.messages[-_SHOWN:], *store.modals[-_SHOWN:], *store.rejections[-_SHOWN:]]
            listing = "".join(f"\n  {each!r}" for each in there) or " nothing"
            raise TimeoutError(f"Waited {seconds:g} s for {what}. The workspace holds:{listing}") from None

    async def newest(
        self, among: Callable[[], Sequence[S]], match: Match[S], what: str, within: float | None
    ) -> S:
        def find() -> S | None:
            return next((each for each in reversed(among()) if matches(each, match)), None)

        return await self.until(find, what if match is None else f"{what} matching {match!r}", within)
