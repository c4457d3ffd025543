"""Reads the DAG, run and task from a fix's command."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.airflow.model import UNMAPPED
from bot.airflow.queries import GetRun, ListTasks
from bot.core.errors import UserError
from bot.diagnosis.findings import Fix
from bot.diagnosis.similar_names import compare_ids
from bot.fixes.context import FixContext, FixContexts
from bot.fixes.model import TargetedFix
from bot.parsing.locate import AmbiguousError, locate
from bot.parsing.words import bare, spellings, words

_INDEXED = re.compile(r"(.+?)\[(\d{1,9})\]?")
_FLAG = re.compile(
    r"(?:-+|(?=\w+=))(run|tasks?|map[-_]?index|logical|date|from|to|start|end|slots|reason)"
    r"(?:[-_](?:id|date))?(?:=(.*))?",
    re.I,
)


@dataclass(frozen=True)
class CommandLine:
    """The words after a fix's name, for its `parse`."""

    contexts: FixContexts
    mask: Callable[[str], str]
    fix_id: str
    first: str  # a DAG, a link or a pool
    rest: list[str]
    usage: str
    text: str = ""  # all of it, as typed

    async def dag(self) -> tuple[FixContext, Fix]:
        """The DAG that the first word names."""
        context, linked = await self._locate()
        return context, Fix(remedy=self.fix_id, dag_id=linked.dag_id)

    async def run_and_task(self) -> tuple[FixContext, Fix]:
        """The DAG, then a run and a task in either order: a word that is no task's id is the run."""
        context, fix = await self._locate()
        run_id = task_id = None
        for word in values_in(self.rest):
            indexed = _INDEXED.fullmatch(word)
            name = indexed[1] if indexed else word
            if task_id and word.isdecimal() and len(word) < 10:
                fix = replace(fix, map_index=int(word))
            elif not task_id and (task_id := await task_called(context, fix, name)):
                fix = replace(fix, task_id=task_id, map_index=int(indexed[2]) if indexed else None)
            elif run_id is None and not indexed and len(word) <= 250:
                run_id = bare(word) or word
            else:
                raise UserError(f"{context.name(fix.dag_id)} has no task called {name[:250]}. {self.usage}")
        query = GetRun(fix.dag_id or "", run_id or "")
        if run_id and not task_id and not await context.find(query, f"the run {run_id}"):
            raise UserError(f"{context.name(fix.dag_id)} has no task or run called {run_id}. {self.usage}")
        return context, replace(fix, run_id=run_id or fix.run_id)

    async def _locate(self) -> tuple[FixContext, Fix]:
        """The DAG, with the run and task of a pasted link."""
        found = await locate(self.contexts.fleet, self.first)
        context = self.contexts.new(found.deployment.name)
        if not found.exists:
            near = await _near_names(context, found.dag_id)
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise UserError(f"There is no DAG called {context.name(found.dag_id)}.{hint}")
        if found.silent:
            question = f"{', '.join(found.silent)} did not answer, and may have a DAG of this name too."
            raise AmbiguousError(self.first, [str(context.name(found.dag_id))], question)
        fix = Fix(remedy=self.fix_id, dag_id=found.dag_id, run_id=found.run_id, task_id=found.task_id)
        return context, replace(fix, map_index=None if found.map_index == UNMAPPED else found.map_index)


def first_guess(fix_id: str, text: str) -> TargetedFix:
    """The command as far as it can be read without Airflow, for the audit entry of a refusal."""
    name = (bare(next(iter(words(text)), None)) or "")[:250]
    return TargetedFix("", Fix(remedy=fix_id, dag_id=name or None))


def values_in(typed: list[str]) -> list[str]:
    """The words without the names of options, as each value is known by its shape or its place."""
    values = (found[2] if (found := _FLAG.fullmatch(word)) else word for word in typed)
    return [value for value in values if value]


async def task_called(context: FixContext, fix: Fix, word: str) -> str | None:
    """The id of the DAG's task that the word names, in any letter case."""
    known = [task.task_id for task in await context.try_read(ListTasks(fix.dag_id or "")) or ()]
    for name in spellings(word):
        alike = [task_id for task_id in known if task_id.casefold() == name.casefold()]
        if name in known or len(alike) == 1:
            return name if name in known else alike[0]
    return None


async def _near_names(context: FixContext, typed: str) -> list[str]:
    """Similar DAG ids. Restricted DAGs are left out, as a right to fix is no right to read."""
    deployment = context.deployment

    def is_open(dag_id: str | None, tags: tuple[str, ...]) -> bool:
        return not any(rule.covers(deployment.name, dag_id, tags) for rule in context.settings.readers)

    limited = replace(deployment, rule_config=replace(deployment.rule_config, may_read=is_open))
    comparison, _ = await limited.examine(lambda evidence: compare_ids(evidence, typed))
    return comparison.near
