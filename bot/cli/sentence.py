"""The DAGs that the words after a command name."""

from collections.abc import Iterable

from bot.core.errors import UserError
from bot.deployments.fleet import Fleet
from bot.parsing.recognition import Target, recognise
from bot.parsing.sentences import sentence_of


class NoNameError(UserError):
    """The sentence names no DAG."""


async def targets_in(fleet: Fleet, text: str, *, only_one: bool, aliases: Iterable[str] = ()) -> list[Target]:
    """One word is taken as it is, which needs no look-up."""
    if len(text.split()) <= 1:
        return [Target(text)]
    found = await recognise(fleet, sentence_of(text), aliases=aliases)
    if not found.targets:
        hint = f"Did you mean {' or '.join(found.near)}?" if found.near else "I found no DAG's name in that."
        raise NoNameError(f"Which DAG? {hint}")
    if only_one and len(found.targets) > 1:
        named = ", ".join(each.name for each in found.targets)
        raise UserError(f"That names several things ({named}), but this output holds one. Ask for each.")
    return found.targets
