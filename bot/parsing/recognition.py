"""Finds the DAGs, runs and tasks that a sentence names, by looking its words up in Airflow."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from bot.airflow.queries import GetDag, GetRun, ListDags, ListTasks
from bot.core.errors import UserError
from bot.deployments.fleet import Deployment, Fleet
from bot.diagnosis.naming import near_names
from bot.evidence.query import Unreadable
from bot.parsing.locate import LONGEST_DAG_ID, ask_all
from bot.parsing.sentences import Sentence, Word, sentence_of
from bot.parsing.vocabulary import CONJUNCTIONS, POINTERS

MOST_TARGETS = 5
MOST_LOOKED_UP = 12  # words; of a longer text, only those that look like ids
LONGEST_NAME = 6  # words


class NoNameError(UserError):
    """The sentence names no DAG."""


@dataclass(frozen=True)
class Target:
    name: str  # an id, DEPLOYMENT/ID, a link or an alias
    run_id: str | None = None
    task_id: str | None = None
    deployment: str | None = None  # where it is known to be, so that its runs and tasks can be read

    @property
    def dag_id(self) -> str:
        return self.name.rpartition("/")[2]


@dataclass(frozen=True)
class Recognised:
    targets: list[Target]
    unused: list[Word]  # neither ordinary English nor the name of anything
    near: list[str] = field(default_factory=list)  # DAGs that the unused words may have meant
    end: int = 0  # the position after the last name


@dataclass(frozen=True)
class _Match:
    start: int
    end: int
    target: Target


async def recognise(
    fleet: Fleet, sentence: Sentence, subject: Target | None = None, aliases: Iterable[str] = ()
) -> Recognised:
    """`subject` is what is already being talked about. It is the target when the sentence names no other."""
    words = sentence.words
    known = await _known_dags(fleet, words)
    matches = _matches(words, [*map(Target, aliases), *known])
    if subject and sentence.has(POINTERS):  # in "is this a warehouse problem?", the DAG is still this one
        matches = [each for each in matches if _is_deliberate(sentence, each)]
    taken = {position for each in matches for position in range(each.start, each.end)}
    free = {at: word for at, word in enumerate(words) if at not in taken and not word.is_ordinary}
    places = [fleet.named(free.pop(at).name) for at in list(free) if _names_a_deployment(fleet, words, at)]

    runs = [free.pop(at).name for at in list(free) if free[at].is_run_id]
    tasks: list[str] = []
    for dag in dict.fromkeys(filter(None, (*(each.target for each in matches[:1]), subject))):
        if dag.deployment and not tasks:
            deployment = fleet.named(dag.deployment)
            matches, more_runs, tasks = await _runs_and_tasks(deployment, dag, sentence, matches, free)
            runs += more_runs
    matches = sorted(
        [*matches, *_unknown_names(sentence, matches, free, subject)], key=lambda each: each.start
    )

    named = [_placed(each.target, place) for each in matches for place in places]
    named = named or [each.target for each in matches]
    if subject and any(  # "this and scan_kpi"
        word.lower in POINTERS and after.lower in CONJUNCTIONS for word, after in pairwise(words)
    ):
        named.insert(0, subject)
    if subject and not named and places:
        named = [_placed(Target(subject.dag_id), place) for place in places]
    named = [subject if subject and each.name in (subject.name, subject.dag_id) else each for each in named]
    named = list(dict.fromkeys(named or filter(None, [subject])))
    runs, tasks = [*filter(None, [sentence.run_id]), *runs], [*filter(None, [sentence.task_id]), *tasks]
    targets = [*_narrowed(named[0], runs, tasks), *named[1:]] if named else []
    if len(targets) > MOST_TARGETS:
        raise UserError(f"That names {len(targets)} things, and I take {MOST_TARGETS} at a time.")
    unused = list(free.values())
    phrase = " ".join(word.name for word in unused if word.may_be_name and word.weekday is None)
    near = near_names(phrase, (each.name for each in known)) if phrase and not targets else []
    return Recognised(targets, unused, near, max((each.end for each in matches), default=0))


async def targets_in(fleet: Fleet, text: str, aliases: Iterable[str] = ()) -> list[Target]:
    """For a front end that cannot ask back. One word is taken as it is, which needs no look-up."""
    if len(text.split()) <= 1:
        return [Target(text)]
    found = await recognise(fleet, sentence_of(text), aliases=aliases)
    if not found.targets:
        hint = f"Did you mean {' or '.join(found.near)}?" if found.near else "I found no DAG's name in that."
        raise NoNameError(f"Which DAG? {hint}")
    return found.targets


def _key(name: str) -> str:
    """The same for "revenue report", `revenue_report` and `RevenueReport`."""
    return re.sub(r"[\W_]+", "", name).casefold()


async def _known_dags(fleet: Fleet, words: Sequence[Word]) -> list[Target]:
    """DAGs whose ids hold a word of the sentence."""
    wanted = [word for word in words if word.may_be_name and "/" not in word.name]
    if len(wanted) > MOST_LOOKED_UP:
        wanted = [word for word in wanted if word.is_id][:MOST_LOOKED_UP]
    if len(words) == 1 and words[0].is_ordinary and words[0].name:
        wanted = list(words)
    names = [word.name[:LONGEST_DAG_ID] for word in wanted]
    if not names:
        return []
    answers = await ask_all(fleet.deployments, partial(_ids_holding, names=names, words=words))
    known: dict[str, Target] = {}
    for deployment, dag_ids in answers.items():
        for dag_id in dag_ids:
            known.setdefault(dag_id, Target(dag_id, deployment=deployment))
    return list(known.values())


async def _ids_holding(deployment: Deployment, names: list[str], words: Sequence[Word]) -> list[str]:
    parts = {max(re.split(r"[\W_]+", name), key=len).lower() if "-" in name else name for name in names}
    pages = await asyncio.gather(*(deployment.reader.read(ListDags(containing=part)) for part in parts))
    dags = [dag for page in pages if not isinstance(page, Unreadable) for dag in page.items]
    if any(isinstance(page, Unreadable) or page.truncated for page in pages):
        # The list may have ended before the one that is meant, so ask for it by its likeliest ids.
        spans = (words[at : at + length] for at in range(len(words)) for length in range(2, LONGEST_NAME))
        phrases = ("_".join(w.lower for w in span) for span in spans if all(w.name in names for w in span))
        guesses = dict.fromkeys((*names, *phrases))
        found = await asyncio.gather(*(deployment.reader.read(GetDag(each)) for each in guesses))
        dags += [dag for dag in found if not isinstance(dag, Unreadable)]
    typed = _key("".join(word.name for word in words))
    may_read = deployment.rule_config.may_read
    # One that was named in full is kept, so that its asker is refused and not given another DAG.
    return sorted({dag.dag_id for dag in dags if may_read(dag.dag_id, dag.tags) or _key(dag.dag_id) in typed})


def _matches(words: Sequence[Word], known: Sequence[Target]) -> list[_Match]:
    """At each word, the longest known name that starts there."""
    by_key: dict[str, list[Target]] = {}
    for target in known:
        by_key.setdefault(_key(target.name), []).append(target)
    matches: list[_Match] = []
    start = 0
    while start < len(words):
        found, end = [], start + 1
        for end in range(min(len(words), start + LONGEST_NAME), start, -1):
            phrase = words[start:end]
            is_unbroken = all(word.name for word in phrase) and not any("," in w.typed for w in phrase[:-1])
            if is_unbroken and (len(words) == 1 or any(word.may_be_name for word in phrase)):
                alike = by_key.get(_key("".join(word.name for word in phrase)), [])
                spelled = " ".join(word.name for word in phrase)
                aliased = [each for each in alike if not each.deployment]
                if found := aliased or [each for each in alike if each.name == spelled] or alike:
                    break
        matches += [_Match(start, end, each) for each in found]
        start = end
    return matches


def _is_deliberate(sentence: Sentence, match: _Match) -> bool:
    """Whether the words were meant as a DAG's name, and do not merely happen to be one."""
    is_added = match.start > 0 and sentence.words[match.start - 1].lower in CONJUNCTIONS
    return match.end - match.start > 1 or sentence.words[match.start].is_id or is_added


def _names_a_deployment(fleet: Fleet, words: Sequence[Word], at: int) -> bool:
    is_placed = at > 0 and words[at - 1].lower in ("in", "on")
    return fleet.find(words[at].name) is not None and (is_placed or len(fleet.deployments) > 1)


async def _runs_and_tasks(
    deployment: Deployment, dag: Target, sentence: Sentence, matches: list[_Match], free: dict[int, Word]
) -> tuple[list[_Match], list[str], list[str]]:
    """The matches that remain, and the runs and tasks of `dag` that are named. Removes those from `free`."""
    words = sentence.words
    is_terse = not any(word.is_ordinary for word in words[:-1])
    # Another DAG's name may be this one's task or run, unless the two are listed together.
    other_dags = {
        each.start: words[each.start]
        for each in matches
        if each.target.dag_id != dag.dag_id and each.end == each.start + 1
        if not sentence.is_listed_after(each.start)
    }
    labelled = {
        at: word
        for at, word in enumerate(words)
        if word.is_ordinary and at and (words[at - 1].lower == "task" or (is_terse and word is words[-1]))
    }
    candidates = dict(sorted((free | other_dags | labelled).items()))
    if not candidates:
        return matches, [], []
    listed = await deployment.reader.read(ListTasks(dag.dag_id))
    task_ids = (
        {} if isinstance(listed, Unreadable) else {each.task_id.lower(): each.task_id for each in listed}
    )
    runs, tasks = [], []
    for at, word in list(candidates.items())[:MOST_LOOKED_UP]:
        name, bracket, index = word.name.partition("[")
        is_by_run = any(each.lower == "run" for each in words[max(at - 1, 0) : at + 2])
        may_be_run = not word.is_ordinary and (is_terse or word.is_id or is_by_run)
        if name.lower() in task_ids:
            tasks.append(task_ids[name.lower()] + (f"[{index}]" if bracket else ""))
        elif may_be_run and not isinstance(
            await deployment.reader.read(GetRun(dag.dag_id, word.name)), Unreadable
        ):
            runs.append(word.name)
        else:
            continue
        free.pop(at, None)
        matches = [each for each in matches if each.start != at]
    return matches, runs, tasks


def _unknown_names(
    sentence: Sentence, matches: list[_Match], free: dict[int, Word], subject: Target | None
) -> list[_Match]:
    """Words that are meant as a DAG though none has that id. Removes them from `free`."""
    words = sentence.words
    names = {at: word for at, word in free.items() if word.may_be_name and word.weekday is None}
    anchors = [(each.start, each.end) for each in matches]
    is_open = not matches and not (subject and sentence.has(POINTERS))
    is_alone = len(names) == 1 and (subject is None or len(words) == 1)
    meant = [at for at, word in names.items() if "/" in word.name and word.is_id and word.lower != "and/or"]
    meant += [at for at, word in names.items() if is_open and (word.is_id or is_alone)]
    anchors += [(at, at + 1) for at in meant]

    def is_listed(first_end: int, second: int) -> bool:
        between = [word.lower in CONJUNCTIONS for word in words[first_end:second]]
        is_by_comma = second == first_end and words[second].is_id and sentence.is_listed_after(second)
        return between == [True] or is_by_comma

    meant += [at for at in names for start, end in anchors if is_listed(end, at) or is_listed(at + 1, start)]
    return [_Match(at, at + 1, Target(free.pop(at).name)) for at in dict.fromkeys(meant)]


def _placed(target: Target, place: Deployment) -> Target:
    if "/" in target.name:
        return target
    return Target(f"{place.name}/{target.name}", deployment=place.name)


def _narrowed(target: Target, runs: list[str], tasks: list[str]) -> list[Target]:
    """A run that is named replaces the subject's run, and with it the subject's task."""
    in_runs = [replace(target, run_id=each, task_id=None) for each in dict.fromkeys(runs)] or [target]
    return [replace(run, task_id=each) for run in in_runs for each in dict.fromkeys(tasks)] or in_runs
