"""Keeps answers that their source will forget, such as how a pod ended, for later questions."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Protocol, cast

from bot.evidence.entries import Entry, from_entries, plain, to_entries
from bot.evidence.query import Answer, Mask, Query


class Memos(Protocol):
    async def add(self, name: str, content: Any) -> bool: ...

    async def get(self, name: str) -> Any: ...


@dataclass(frozen=True)
class Keeper:
    """It stores what a recording would hold, so masks and `excerpts` apply."""

    memos: Memos
    deployment: str
    mask: Mask
    keep_text: bool

    async def recall(self, query: Query[Answer]) -> Answer | None:
        stored = await self.memos.get(self._name(query))
        if stored is None:
            return None
        (answer,) = from_entries([Entry.model_validate(stored)], [type(query)]).values()
        return cast(Answer, answer)

    async def keep(self, query: Query[Answer], answer: Answer) -> None:
        for entry in to_entries({query: answer}, self.mask, keep_text=self.keep_text):
            if "answer" in entry:
                await self.memos.add(self._name(query), entry)

    def _name(self, query: Query[Answer]) -> str:
        asked = json.dumps([self.deployment, query.recorded_as, plain(type(query), query)], sort_keys=True)
        return f"evidence/{hashlib.sha256(asked.encode()).hexdigest()[:24]}"
