"""A DAG id that Airflow does not know."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from bot.airflow.model import BrokenFile
from bot.airflow.queries import GetServer, ListBrokenFiles
from bot.component_logs.queries import KilledParse
from bot.core.text import Text, counted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import dag_subject, names, near_names
from bot.diagnosis.rules.components import component_down
from bot.diagnosis.rules.ids import DAG_NOT_FOUND
from bot.diagnosis.rules.killed_parse import explain_killed_parse, killed_parses
from bot.diagnosis.rules.parsing import explain_broken_file
from bot.diagnosis.similar_names import Comparison, compare_ids


def explain_unknown_dag(evidence: Evidence, dag_id: str) -> list[Finding]:
    (comparison,) = evidence.while_reading([ListBrokenFiles()], [partial(compare_ids, evidence, dag_id)])
    # Only a broken file that no known DAG came from is taken to hold this one.
    known_files = {dag.file for dag in comparison.compared}
    unparsed = [each for each in evidence.items(ListBrokenFiles()) if each.file not in known_files]
    missing = _not_found(dag_id, comparison, unparsed)
    its_file = next((each for each in unparsed if _is_named_for(each, dag_id)), None)
    if its_file is None:
        if killed := _killed_namesake(evidence, dag_id, known_files):
            return [killed] if killed.confidence == "high" else [killed, missing]
        return [missing, *filter(None, [_parser_down(evidence)])]
    broken = explain_broken_file(evidence, its_file)
    fault = "has never parsed" if comparison.is_whole else "does not parse"
    never = say("Airflow knows no DAG with this id. This file has a like name and {}.", fault)
    is_namesake = _words(_stem(its_file)) == _words(dag_id)
    broken = broken.with_evidence(never)
    return [broken] if is_namesake else [replace(broken, confidence="medium"), missing]


def _killed_namesake(evidence: Evidence, dag_id: str, known_files: set[str]) -> Finding | None:
    for killed in killed_parses(evidence, would_settle=False) or ():
        if not any(map(killed.is_of, known_files)) and _has_a_like_name(killed, dag_id):
            found = explain_killed_parse(evidence, killed)
            like = say(
                "Airflow shows no error for that, and knows no DAG with this id. The file has a like name."
            )
            is_namesake = _words(_stem(killed)) == _words(dag_id)
            return replace(
                found, confidence="high" if is_namesake else "medium", evidence=(*found.evidence, like)
            )
    return None


def _parser_down(evidence: Evidence) -> Finding | None:
    """Whether nothing is parsing files. By default, Airflow 2 parses in its scheduler."""
    server = evidence.get(GetServer())
    return component_down(evidence, "dag-processor", *(["scheduler"] if server and server.major == 2 else []))


def _likeness(comparison: Comparison) -> Text:
    near = comparison.near
    found = say("Near {}: {}.", "name" if len(near) == 1 else "names", names(near))
    if comparison.is_whole:
        return found if near else say("No DAG has a name like it.")
    if comparison.total is None:
        return say("I could not list the DAGs, so I compared no names.")
    extent = f"I compared only {len(comparison.compared):,} of the {comparison.total:,} DAGs."
    return say("{} {}", extent, found if near else "None of those has a name like it.")


def _not_found(dag_id: str, comparison: Comparison, unparsed: list[BrokenFile]) -> Finding:
    near, lines, step = comparison.near, [_likeness(comparison)], Text()
    stems = {_stem(each): PurePosixPath(each.file).name for each in unparsed}
    if likeliest := [
        stems[stem] for stem in dict.fromkeys((*near_names(dag_id, stems), *(() if near else stems)))
    ]:
        count = counted(len(likeliest), "file that has", "files that have")
        fault = "never parsed" if comparison.is_whole else "an import error"
        lines.append(say("{} {} may hold it: {}.", count, fault, names(likeliest)))
        step = say(
            "Look for this id in {}, and mend the import error there. If it is not there, {}.",
            names(likeliest) if len(likeliest) == 1 else "those files",
            say("ask about `{}`", near[0]) if near else "check the spelling and the deploy",
        )
    if not near:
        lines.append(
            say("A new file shows up within minutes; one that is too slow to parse leaves no trace.")
        )
    return Finding(
        cause=DAG_NOT_FOUND,
        subject=dag_subject(dag_id),
        confidence="high",
        retry="futile",
        summary=say("Airflow has no DAG with this id"),
        evidence=tuple(lines),
        next_step=step,
        facts={"nearest": near[0]} if near else {},
        alertable=False,
    )


def _stem(broken: BrokenFile | KilledParse) -> str:
    return PurePosixPath(broken.file).stem


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower())) - {"dag", "dags"}


def _is_named_for(broken: BrokenFile, dag_id: str) -> bool:
    """`sales_dag.py` may hold `sales_daily`; so may a file whose traceback quotes that id."""
    quotings = (f"'{dag_id}'", f'"{dag_id}"', f": {dag_id}. Faulty task")
    return any(each in broken.trace for each in quotings) or _has_a_like_name(broken, dag_id)


def _has_a_like_name(file: BrokenFile | KilledParse, dag_id: str) -> bool:
    of_file, of_dag = _words(_stem(file)), _words(dag_id)
    return bool(of_file and of_dag and (of_file <= of_dag or of_dag <= of_file))
