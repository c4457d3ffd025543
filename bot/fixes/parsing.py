"""A fix as people type it."""

import re
from dataclasses import replace

from bot.airflow.model import UNMAPPED
from bot.airflow.queries import GetRun, ListTasks
from bot.core.errors import UserError
from bot.diagnosis.findings import Fix
from bot.diagnosis.similar_names import compare_ids
from bot.fixes.actions import ACTIONS
from bot.fixes.buttons import Request
from bot.fixes.context import FixContext, FixContexts
from bot.parsing.locate import AmbiguousError, Located, locate
from bot.parsing.words import spellings, words

BACKFILL_EXAMPLE = "my_dag 2026-01-01 2026-03-31 [task…] [--all]"
_INDEXED = re.compile(r"(.+?)\[(\d{1,9})\]?")
_FLAG = re.compile(
    r"(?:-+|(?=\w+=))(run|tasks?|map[-_]?index|logical|date|from|to|start|end|slots|reason)"
    r"(?:[-_](?:id|date))?(?:=(.*))?",
    re.I,
)
_FILLERS = ("from", "to", "until", "-", "--", "..")


def first_guess(remedy: str, text: str) -> Request:
    """Enough to say in the audit what was asked for by someone who is turned away."""
    name = next(iter(spellings(next(iter(words(text)), ""))), "")[:250]
    return Request("", Fix(remedy=remedy, dag_id=name or None))


async def understand(sites: FixContexts, remedy: str, text: str) -> Request:
    typed = words(text)
    example = ACTIONS[remedy].example if remedy in ACTIONS else BACKFILL_EXAMPLE
    usage = f"Write: {sites.runtime.settings.slack.command} {remedy} {example}"
    if not typed:
        raise UserError(usage)
    if remedy == "resize-pool":
        return _pool(sites, typed, usage)
    located = await locate(sites.runtime.fleet, typed[0])
    site = sites.look_at(located.deployment.name)
    await _require_one_dag(site, located, typed[0])
    fix = Fix(remedy=remedy, dag_id=located.dag_id)
    if remedy == "pause":
        reason = " ".join(_values(typed[1:2]) + typed[2:])
        fix = replace(fix, arguments={"reason": sites.runtime.masker.mask(reason)})
    elif remedy == "backfill":
        fix = await _backfill(site, fix, _values(typed[1:]), usage)
    elif remedy == "trigger" and 0 < len(date := _values(typed[1:])) <= 2:
        fix = replace(fix, arguments={"logical_date": " ".join(date)})
    elif ACTIONS[remedy].acts_on == "run":
        index = None if located.map_index == UNMAPPED else located.map_index
        linked = replace(fix, run_id=located.run_id, task_id=located.task_id, map_index=index)
        fix = await _run_and_task(site, linked, typed[1:], usage)
    elif typed[1:]:
        raise UserError(usage)
    return Request(located.deployment.name, fix)


async def _require_one_dag(site: FixContext, located: Located, word: str) -> None:
    if not located.exists:
        near = await _near_names(site, located.dag_id)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise UserError(f"There is no DAG called {site.name(located.dag_id)}.{hint}")
    if located.silent:
        question = f"{', '.join(located.silent)} did not answer, and may have a DAG of this name too."
        raise AmbiguousError(word, [str(site.name(located.dag_id))], question)


async def _near_names(site: FixContext, typed: str) -> list[str]:
    """Never a restricted DAG: a right to fix some DAGs is no right to read about it."""

    def is_open(dag_id: str | None, tags: tuple[str, ...]) -> bool:
        return not any(rule.covers(site.deployment.name, dag_id, tags) for rule in site.settings.readers)

    deployment = replace(site.deployment, rule_config=replace(site.deployment.rule_config, may_read=is_open))
    comparison, _ = await deployment.examine(lambda evidence: compare_ids(evidence, typed))
    return comparison.near


def _values(typed: list[str]) -> list[str]:
    """Drops the names of options: each value is known by its shape or its place."""
    values = (found[2] if (found := _FLAG.fullmatch(word)) else word for word in typed)
    return [value for value in values if value]


def _pool(sites: FixContexts, typed: list[str], usage: str) -> Request:
    fleet, name = sites.runtime.fleet, next(iter(spellings(typed[0])), "")
    rest = [word for word in _values(typed[1:]) if word.lower() not in ("to", "slots")]
    if not name or len(name) > 256 or len(rest) > 1:
        raise UserError(usage)
    deployment = fleet.deployments[0]
    if "/" in name:
        prefix, _, name = name.partition("/")
        deployment = fleet.named(prefix)
    elif len(fleet.deployments) > 1:
        choices = [f"{each.name}/{name}" for each in fleet.deployments]
        raise AmbiguousError(typed[0], choices, "In which deployment?")
    arguments = {"pool": name, **({"slots": rest[0]} if rest else {})}
    return Request(deployment.name, Fix(remedy="resize-pool", arguments=arguments))


async def _run_and_task(site: FixContext, fix: Fix, typed: list[str], usage: str) -> Fix:
    """In either order: a word that is a task's id is the task, and any other is the run."""
    run_id = task_id = None
    for word in _values(typed):
        indexed = _INDEXED.fullmatch(word)
        name = indexed[1] if indexed else word
        if task_id and word.isdecimal() and len(word) < 10:
            fix = replace(fix, map_index=int(word))
        elif not task_id and (task_id := await _task_called(site, fix, name)):
            fix = replace(fix, task_id=task_id, map_index=int(indexed[2]) if indexed else None)
        elif run_id is None and not indexed and len(word) <= 250:
            run_id = next(iter(spellings(word)), word)
        else:
            raise UserError(f"{site.name(fix.dag_id)} has no task called {name[:250]}. {usage}")
    if run_id and not task_id and not await site.find(GetRun(fix.dag_id or "", run_id), f"the run {run_id}"):
        raise UserError(f"{site.name(fix.dag_id)} has no task or run called {run_id}. {usage}")
    if fix.remedy == "resume":
        fix = replace(fix, task_id=None, map_index=None)
    return replace(fix, run_id=run_id or fix.run_id)


async def _backfill(site: FixContext, fix: Fix, typed: list[str], usage: str) -> Fix:
    typed = [
        part for word in typed if word.lower() not in _FILLERS for part in re.split(r"\.\.+|,", word) if part
    ]
    everything = [word for word in typed if word.lower() in ("--all", "-all")]
    if len(rest := [word for word in typed if word not in everything]) < 2:
        raise UserError(usage)
    tasks = []
    for word in rest[2:]:
        if not (task_id := await _task_called(site, fix, word)):
            raise UserError(f"{site.name(fix.dag_id)} has no task called {word[:250]}. {usage}")
        tasks.append(task_id)
    arguments = {"from": rest[0], "to": rest[1], "tasks": " ".join(tasks), "all": "yes" if everything else ""}
    return replace(fix, arguments={name: value for name, value in arguments.items() if value})


async def _task_called(site: FixContext, fix: Fix, word: str) -> str | None:
    known = [task.task_id for task in await site.glance(ListTasks(fix.dag_id or "")) or ()]
    for name in spellings(word):
        alike = [task_id for task_id in known if task_id.casefold() == name.casefold()]
        if name in known or len(alike) == 1:
            return name if name in known else alike[0]
    return None
