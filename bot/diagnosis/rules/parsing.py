"""Files that do not parse, and DAGs that are no longer parsed."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from bot.airflow.model import BrokenFile, Dag
from bot.airflow.queries import GetServer, ListBrokenFiles, ListDags
from bot.core.text import Text, duration, quoted, say
from bot.diagnosis.causes import unexplained
from bot.diagnosis.dag_file.import_errors import Trace, read_trace
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix, Resource, Subject
from bot.diagnosis.history import typical
from bot.diagnosis.logs import read_log
from bot.diagnosis.naming import dag_subject, names
from bot.diagnosis.rules.components import component_down
from bot.diagnosis.rules.ids import DAG_VANISHED, IMPORT_ERROR
from bot.diagnosis.rules.killed_parse import explain_killed_parse, killed_parse_of, killed_parses

DEFAULT_PROCESSOR_TIMEOUT = timedelta(seconds=50)
DEFAULT_PARSE_INTERVAL = timedelta(seconds=30)
ONE_PARSE = timedelta(seconds=5)  # the DAGs of one parse are stamped within this of each other

_TRACEBACK = "Traceback (most recent call last):"
_IMPORT_TIMEOUT = re.compile(r"DagBag import timeout for .* after (\d+(?:\.\d+)?)s")
_MISSING_MODULE = re.compile(r"No module named '([\w.]+)'")


def explain_broken_file(evidence: Evidence, broken_file: BrokenFile) -> Finding:
    """The finding for an import error. Its subject is the file, whichever DAGs it holds."""
    trace = read_trace(broken_file.trace, broken_file.file)
    name = PurePosixPath(broken_file.file).name
    finding = Finding(
        cause=IMPORT_ERROR,
        subject=Subject(kind="file", name=broken_file.file),
        confidence="high",
        retry="futile",
        summary=say("`{}` fails to import", name),
        evidence=_where("It fails at", trace),
        excerpt=trace.error,
        exception_type=trace.exception_type,
        thing=_shared_fault(trace, broken_file),
        facts={"file": broken_file.file} | ({"line": str(trace.own.line)} if trace.own else {}),
    )
    if timeout := _IMPORT_TIMEOUT.search(broken_file.trace):
        limit = timedelta(seconds=float(timeout[1]))
        return _too_slow(finding, name, limit, trace)
    return replace(finding, next_step=_advice_on(broken_file, evidence))


def _advice_on(broken_file: BrokenFile, evidence: Evidence) -> Text:
    """What `explain` says of the same error, as Airflow's UI shows it."""
    own = [each for each in evidence.rule_config.causes.signatures if each.cause == IMPORT_ERROR]
    # Airflow stores a cycle, a bad schedule or a repeated DAG id as one line.
    opening = "" if _TRACEBACK in broken_file.trace else f"{_TRACEBACK}\n"
    verdict = read_log(f"Broken DAG: [{broken_file.file}]\n{opening}{broken_file.trace}", own)
    return verdict.next_step if verdict.cause == IMPORT_ERROR else Text()


def _too_slow(finding: Finding, name: str, limit: timedelta, trace: Trace) -> Finding:
    """The line to move is at the top level. Airflow keeps only a traceback's end, which may not reach it."""
    top = trace.entry if trace.entry and not trace.entry.function else None
    called = trace.entry or trace.helper
    lines = _where("The time ran out at", trace)
    if top and top != trace.own:
        lines = (say("The slow call is at line {}{}", top.line, _code(top.source)), *lines)
    step = Text()
    if called and called.function and not top:
        step = say(
            "Move the top-level code that calls {} into a task, or roll back the deploy that added it.",
            quoted(f"{called.function}()"),
        )
    facts = {"file": finding.facts["file"], "limit": duration(limit)}
    return replace(
        finding,
        cause="parse-timeout",
        summary=say("`{}` takes more than {} to import, so Airflow gives up on it", name, limit),
        evidence=lines,
        next_step=step,
        excerpt="",
        exception_type=None,
        facts=facts | ({"line": str(top.line)} if top else {}),
    )


def explain_parsing(evidence: Evidence, dag: Dag) -> Finding | None:
    """Why Airflow no longer has a fresh copy of this DAG, if it has not."""
    for broken in evidence.items(ListBrokenFiles()):
        is_its_file = broken.file == dag.file and (not broken.bundle or broken.bundle == dag.bundle)
        # A file can fail for one of its DAGs, or before this one was last parsed well.
        if is_its_file and dag.fails_to_parse:
            finding = explain_broken_file(evidence, broken)
            if finding.cause == IMPORT_ERROR and dag.is_stale and _still_in_its_file(evidence, dag):
                return _vanished(evidence, dag)  # before the file broke
            return _for_dag(finding, dag)
    errors = evidence.get(ListBrokenFiles())
    # Mending a file clears the mark only from the DAGs that it still defines.
    is_mended = errors and not errors.truncated and not any(_is_alike(each, dag) for each in errors.items)
    if dag.has_import_errors and not (dag.is_stale and is_mended):
        return _for_dag(_unseen_error(dag), dag)
    if dag.is_stale:
        return _vanished(evidence, dag)
    return _falling_behind(evidence, dag)


def _is_alike(broken: BrokenFile, dag: Dag) -> bool:
    return PurePosixPath(broken.file).name == PurePosixPath(dag.file).name


def _still_in_its_file(evidence: Evidence, dag: Dag) -> list[Dag]:
    """The DAGs that its file went on to define without it. A factory's ids nearly always share a word."""
    siblings = evidence.items(ListDags())
    if evidence.total(ListDags()) > len(siblings):
        words = re.split(r"[\W_]+", dag.dag_id)
        queries = [ListDags(containing=word) for word in dict.fromkeys((words[0], words[-1]))]
        evidence.need(*queries)
        siblings += tuple(each for query in queries for each in evidence.items(query))
    return [
        each
        for each in siblings
        if (each.file, each.bundle) == (dag.file, dag.bundle)
        if each.last_parsed and dag.last_parsed and each.last_parsed - dag.last_parsed > ONE_PARSE
    ]


def _where(opening: str, trace: Trace) -> tuple[Text, ...]:
    frames = [(opening, trace.own), ("That leads to", trace.helper)]
    return tuple(
        say("{} line {} of `{}`{}", words, frame.line, PurePosixPath(frame.file).name, _code(frame.source))
        for words, frame in frames
        if frame
    )


def _code(source: str) -> Text:
    return say(": {}", quoted(source)) if source else say(".")


def _shared_fault(trace: Trace, broken_file: BrokenFile) -> Resource | None:
    """What several files that one deploy broke have in common."""
    if missing := _MISSING_MODULE.search(trace.error):
        return Resource("module", missing[1])
    if trace.helper:
        return Resource("file", f"{trace.helper.file}:{trace.helper.line}")
    if imported := re.search(r"cannot import name '\w+' from '([\w.]+)'", broken_file.trace):
        return Resource("module", imported[1])
    return None


def _for_dag(finding: Finding, dag: Dag) -> Finding:
    last_good = say(" It last parsed well at {}.", dag.last_parsed) if dag.last_parsed else ""
    return replace(
        finding,
        subject=replace(finding.subject, dag_id=dag.dag_id),
        evidence=(*finding.evidence, say("The DAG is not scheduled until the file parses.{}", last_good)),
        fixes=(Fix(remedy="reparse", dag_id=dag.dag_id),),
        since=dag.last_parsed,
    )


def _unseen_error(dag: Dag) -> Finding:
    return Finding(
        cause=IMPORT_ERROR,
        subject=Subject(kind="file", name=dag.file),
        confidence="medium",
        retry="futile",
        summary=say("`{}` fails to import", PurePosixPath(dag.file).name),
        evidence=(say("Airflow marks the file as broken, but the error itself could not be read."),),
        facts={"file": dag.file},
    )


def _vanished(evidence: Evidence, dag: Dag) -> Finding:
    finding, killed = _gone_or_killed(evidence, dag), killed_parse_of(evidence, dag)
    if killed is None:
        was_read = killed_parses(evidence, would_settle=False) is not None
        nothing = [say("I found no recent kill of it in the components' logs.")] if was_read else []
        return finding.with_evidence(*nothing)
    of_the_kill = explain_killed_parse(evidence, killed)
    return replace(
        finding,
        summary=of_the_kill.summary,
        evidence=(*of_the_kill.evidence, _last_parse(evidence, dag)),
        next_step=of_the_kill.next_step,
        fixes=(),
    )


def _gone_or_killed(evidence: Evidence, dag: Dag) -> Finding:
    known_limit = evidence.rule_config.limits.dag_file_processor_timeout
    limit = known_limit or DEFAULT_PROCESSOR_TIMEOUT
    lines = [
        _last_parse(evidence, dag),
        say(
            "Either the file is gone or no longer defines this DAG, or parsing it is killed after {}{}. "
            "Airflow's API shows these alike.",
            limit,
            "" if known_limit else " (assuming the default)",
        ),
    ]
    if dag.parse_duration and dag.parse_duration > limit / 2:
        lines.append(
            say("Its last good parse already took {}, which points to the timeout.", dag.parse_duration)
        )
    if (server := evidence.get(GetServer())) and server.version.startswith("3.0."):
        lines.append(
            say(
                "Airflow 3.0 can also drop a sound DAG after a failure callback or a zombie in its file. "
                "The next parse then brings it back."
            )
        )
    finding = Finding(
        cause=DAG_VANISHED,
        subject=dag_subject(dag.dag_id),
        confidence="high",
        retry="futile",
        summary=say("Airflow no longer parses or schedules it, and shows no error"),
        evidence=tuple(lines),
        fixes=(Fix(remedy="reparse", dag_id=dag.dag_id),),
        facts={"file": dag.file},
        since=dag.last_parsed,
        alertable=not dag.is_paused,  # pausing and then deleting is how a DAG is retired
    )
    if not (others := _still_in_its_file(evidence, dag)):
        return finding
    name = PurePosixPath(dag.file).name
    return replace(
        finding,
        summary=say("`{}` no longer defines it", name),
        evidence=(
            say("It was last in that file at {}.", dag.last_parsed),
            say("The file has been parsed since, and gave {}.", names(each.dag_id for each in others)),
        ),
        next_step=say(
            "Look for it in the list or configuration that `{}` makes its DAGs from. "
            "If it was dropped or renamed on purpose, delete it in Airflow.",
            name,
        ),
    )


def _last_parse(evidence: Evidence, dag: Dag) -> Text:
    name = PurePosixPath(dag.file).name
    if not dag.last_parsed:
        return say("It came from `{}`.", name)
    return say("`{}` was last parsed {} ago, at {}.", name, evidence.now - dag.last_parsed, dag.last_parsed)


def _falling_behind(evidence: Evidence, dag: Dag) -> Finding | None:
    interval = evidence.rule_config.limits.min_file_process_interval or DEFAULT_PARSE_INTERVAL
    patience = evidence.settings.stalled_after + 2 * interval
    if _age(evidence, dag.last_parsed) <= patience:
        return None
    if component_down(evidence, "database", "scheduler", "dag-processor"):
        return None
    peers = [each for each in evidence.items(ListDags()) if not each.is_stale and each.file != dag.file]
    usual_age = typical(_age(evidence, each.last_parsed) for each in peers)
    if usual_age is not None and _age(evidence, dag.last_parsed) > patience + 3 * usual_age:
        vanished = _vanished(evidence, dag)
        if killed_parse_of(evidence, dag):
            return vanished
        others = say("Other files were parsed about {} ago.", usual_age)
        return replace(
            vanished,
            confidence="medium",
            summary=say("Airflow has stopped parsing it, and shows no error"),
            evidence=(*vanished.evidence, others),
        )
    return unexplained(
        subject=dag_subject(dag.dag_id),
        summary=say("its file has not been parsed lately, so Airflow may be running old code"),
        evidence=(_last_parse(evidence, dag), say("No import error or unhealthy component explains it.")),
        next_step=say(
            "Look at the DAG processor's log. If files are meant to be parsed this rarely, "
            "set `limits.min_file_process_interval` in dagmedic.toml."
        ),
        fixes=(Fix(remedy="reparse", dag_id=dag.dag_id),),
        alertable=False,
    )


def _age(evidence: Evidence, moment: datetime | None) -> timedelta:
    return evidence.now - moment if moment else timedelta()
