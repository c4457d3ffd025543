"""Files that the DAG processor kills at its timeout, which only its own log shows."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath

from bot.airflow.model import Dag
from bot.component_logs.queries import KilledParse, ListKilledParses
from bot.core.text import say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Subject
from bot.diagnosis.logs import read_log
from bot.diagnosis.logs.finding import finding_from_log

_PARSED_WITHIN = timedelta(minutes=30)


def killed_parses(evidence: Evidence, *, would_settle: bool) -> tuple[KilledParse, ...] | None:
    """None if the log was not read."""
    interval = evidence.rule_config.limits.min_file_process_interval or timedelta()
    query = ListKilledParses(evidence.now - _PARSED_WITHIN - interval)
    return evidence.optional(query, would_settle=would_settle)


def explain_killed_parse(evidence: Evidence, killed: KilledParse) -> Finding:
    verdict = read_log(killed.text, evidence.rule_config.causes.signatures)
    name = PurePosixPath(killed.file).name
    limit = re.search(r"timeout of (\d+)", killed.text)
    after = say(" after {}", timedelta(seconds=int(limit[1]))) if limit else ""
    return replace(
        finding_from_log(verdict, Subject(kind="file", name=killed.file)),
        retry="futile",
        summary=say("`{}` takes too long to parse, so the DAG processor kills it", name),
        evidence=(say("The DAG processor's log names the file: it was killed{} at {}.", after, killed.when),),
        excerpt="",
        facts={"file": killed.file},
    )


def killed_parse_of(evidence: Evidence, dag: Dag) -> KilledParse | None:
    """A kill of the DAG's file since its last good parse."""
    for killed in killed_parses(evidence, would_settle=True) or ():
        if killed.is_of(dag.file) and (not dag.last_parsed or killed.when > dag.last_parsed):
            return killed
    return None
