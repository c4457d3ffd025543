"""Finds the DAG that someone means, in whichever deployment has it."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import urlsplit

from bot.airflow.links import parse_link
from bot.airflow.model import UNMAPPED
from bot.airflow.queries import GetDag, ListDags
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.evidence.query import Unreadable
from bot.parsing.words import spellings, with_schemes

LONGEST_DAG_ID = 250  # Airflow's own limit
MOST_SEARCHED = 1000
STRAGGLER_SECONDS = 1.0  # how much longer the other deployments get once one has the DAG


class AmbiguousError(UserError):
    """`choices` are spellings of `word` that each mean one DAG."""

    def __init__(self, word: str, choices: list[str], question: str) -> None:
        super().__init__(f"{question} Say which: {', '.join(choices)}.")
        self.word = word
        self.choices = choices
        self.question = question


@dataclass(frozen=True)
class Located:
    deployment: Deployment
    dag_id: str
    run_id: str | None = None
    task_id: str | None = None
    map_index: int = UNMAPPED
    exists: bool = True
    silent: tuple[str, ...] = ()  # deployments that did not answer, and may have a DAG of this name too


async def locate(fleet: Fleet, word: str) -> Located:
    """A DAG that exists nowhere comes back with `exists` false, so that the caller can offer near names."""
    names = spellings(with_schemes(word))
    if not names:
        raise UserError("Which DAG? Give its id, or paste its link from Airflow.")
    if "://" in names[0]:
        return await _from_link(fleet, names[0])
    deployments = fleet.deployments
    if "/" in names[0]:
        prefix, _, rest = names[-1].partition("/")
        deployments, names = (fleet.named(prefix),), spellings(rest)
    if not names or len(names[0]) > LONGEST_DAG_ID:
        raise UserError(f"That is not a DAG id: one has from 1 to {LONGEST_DAG_ID} characters.")
    return await _search(deployments, names, word)


def guess(fleet: Fleet, word: str) -> Located | None:
    """What `locate` would try first, where there is only one place to look. It asks Airflow nothing."""
    name = next(iter(spellings(with_schemes(word))), "")
    is_an_id = 0 < len(name) <= LONGEST_DAG_ID and "/" not in name
    return Located(fleet.deployments[0], name) if is_an_id and len(fleet.deployments) == 1 else None


async def _from_link(fleet: Fleet, url: str) -> Located:
    link = parse_link(url)
    if link is None:
        raise UserError("That link names no DAG. Paste the address of a DAG, run or task in Airflow.")
    serving = tuple(each for each in fleet.deployments if _serves(each, url))
    if not serving and len(fleet.deployments) > 1:
        known = ", ".join(each.name for each in fleet.deployments)
        raise UserError(
            f"That link is not the address of any deployment ({known}). "
            f"Write DEPLOYMENT/{link.dag_id}, or set the deployment's public_url."
        )
    located = await _search(serving or fleet.deployments, [link.dag_id], url)
    return replace(located, run_id=link.run_id, task_id=link.task_id, map_index=link.map_index)


def _serves(deployment: Deployment, url: str) -> bool:
    def without_scheme(address: str) -> str:
        parts = urlsplit(address)
        return f"{parts.netloc.lower()}{parts.path.rstrip('/')}/"

    bases = (deployment.settings.url, deployment.settings.public_url)
    return any(without_scheme(url).startswith(without_scheme(base)) for base in bases if base)


async def _search(deployments: tuple[Deployment, ...], names: list[str], word: str) -> Located:
    answers = await ask_all(deployments, partial(_ids_in, names=names))
    silent = tuple(each.name for each in deployments if each.name not in answers)
    found = [
        Located(each, dag_id, silent=silent) for each in deployments for dag_id in answers.get(each.name, ())
    ]
    if len(found) == 1:
        return found[0]
    if found:
        choices = [each.deployment.qualify(each.dag_id) for each in found]
        raise AmbiguousError(word, choices, f"There is more than one DAG called {names[-1]}.")
    if len(deployments) == 1:
        return Located(deployments[0], names[-1], exists=False)
    unasked = f" {', '.join(silent)} did not answer." if silent else ""
    question = (
        f"I found no DAG called {names[-1]} in {', '.join(answers)}.{unasked} I can look for near names."
    )
    raise AmbiguousError(word, [each.qualify(names[-1]) for each in deployments], question)


async def ask_all(
    deployments: tuple[Deployment, ...], search_in: Callable[[Deployment], Coroutine[None, None, list[str]]]
) -> dict[str, list[str]]:
    """The matching ids by deployment. One that is down or slow is left out, unless all of them are."""
    searches = {asyncio.create_task(search_in(each)): each.name for each in deployments}
    answers: dict[str, list[str]] = {}
    errors: list[UserError] = []
    pending = set(searches)
    try:
        while pending:
            timeout = STRAGGLER_SECONDS if any(answers.values()) else None
            done, pending = await asyncio.wait(pending, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                break
            for search in done:
                try:
                    answers[searches[search]] = search.result()
                except UserError as error:
                    errors.append(error)
    finally:
        for search in pending:
            search.cancel()
    if not answers:
        raise errors[0]
    return answers


async def _ids_in(deployment: Deployment, names: list[str]) -> list[str]:
    for name in names:
        dag = await deployment.reader.read(GetDag(name))
        if not isinstance(dag, Unreadable):
            return [dag.dag_id]
        if dag.reason == "failed":
            raise UserError(f"Airflow ({deployment.name}) could not look up {name}: {dag.detail}.")
    similar = await deployment.reader.read(ListDags(containing=names[-1], limit=MOST_SEARCHED))
    wanted = {name.casefold() for name in names}
    return (
        []
        if isinstance(similar, Unreadable)
        else [d.dag_id for d in similar.items if d.dag_id.casefold() in wanted]
    )
