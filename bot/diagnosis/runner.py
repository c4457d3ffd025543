"""Runs the rules on a DAG or a run, and lets them follow a wait into other runs and DAGs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from bot.airflow.model import RUN_STATES, Dag, Run
from bot.airflow.queries import GetDag, ListBrokenFiles
from bot.diagnosis.all_clear import too_little_read
from bot.diagnosis.chains import unfollowed
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import with_upstream
from bot.diagnosis.outcomes.runs import last_words
from bot.diagnosis.queries import known_runs, need_outline, tasks_in, tasks_of
from bot.diagnosis.ranking import ranked
from bot.diagnosis.rule_table import DAG_RULES, FALLBACK_RULES, RUN_RULES, SCHEDULE_RULES
from bot.diagnosis.rules.ids import ALL_SKIPPED, CATCHUP_FLOOD, KEEPS_SKIPPING, MAX_ACTIVE_RUNS, NOT_DUE_YET
from bot.diagnosis.rules.unknown_state import explain_unknown_run_state
from bot.diagnosis.scopes import DagScope, Rule, RunScope, apply_rules
from bot.evidence.answers import side_by_side

# Each hop costs waves of requests; a DAG and its run count as two.
MOST_HOPS = 8
# Beside the first cause, the second is no news.
_IMPLIES = {CATCHUP_FLOOD: MAX_ACTIVE_RUNS, KEEPS_SKIPPING: ALL_SKIPPED}

Step = tuple[str, str | None, frozenset[str]]


@dataclass(frozen=True)
class RuleRunner:
    """`task_ids` narrows a question to those tasks and whatever they depend on."""

    evidence: Evidence
    trail: tuple[Step, ...] = ()

    def dag(self, dag: Dag, task_ids: Collection[str] = ()) -> list[Finding]:
        evidence, inner = self.evidence, self._entering((dag.dag_id, None, frozenset()))
        scope = DagScope(evidence, dag, inner)
        rules = [*DAG_RULES, *(inner._run_rule(run, task_ids) for run in current_runs(evidence, dag.dag_id))]
        if not dag.is_stale and not dag.has_import_errors:
            rules += SCHEDULE_RULES
        findings = _once_each(apply_rules(rules, scope))
        implied = {_IMPLIES.get(each.cause) for each in findings}
        findings = [each for each in findings if each.cause not in implied]
        return ranked(evidence, findings or apply_rules(FALLBACK_RULES, scope))

    def run(self, run: Run, task_ids: Collection[str] = ()) -> list[Finding]:
        return ranked(self.evidence, self._findings_in(run, task_ids))

    def behind_dag(self, dag_id: str, task_ids: Collection[str] = ()) -> Finding | None:
        if any(step[0] == dag_id for step in self.trail):
            return None
        if len(self.trail) >= MOST_HOPS:
            return unfollowed(dag_id)
        side_by_side(
            [partial(need_outline, self.evidence, dag_id), partial(self.evidence.need, ListBrokenFiles())]
        )
        dag = self.evidence.get(GetDag(dag_id))
        if dag is None:
            return None if self.evidence.is_missing(GetDag(dag_id)) else unfollowed(dag_id)
        findings = self.dag(dag, task_ids) or self._unseen(dag_id, current_runs(self.evidence, dag_id))
        # A scheduled DAG that has yet to start is on its way; one that nobody triggers is not.
        is_on_its_way = dag.schedule.kind != "none"
        return self._first_obstacle(
            [each for each in findings if not (each.cause == NOT_DUE_YET and is_on_its_way)], task_ids
        )

    def behind_run(self, run: Run, task_ids: Collection[str] = ()) -> Finding | None:
        if self.came_from(run, task_ids):
            return None
        if len(self.trail) >= MOST_HOPS:
            return unfollowed(run.dag_id)
        return self._first_obstacle(self.run(run, task_ids) or self._unseen(run.dag_id, [run]), task_ids)

    def came_from(self, run: Run, task_ids: Collection[str]) -> bool:
        return (run.dag_id, run.run_id, frozenset(task_ids)) in self.trail

    def _first_obstacle(self, findings: list[Finding], task_ids: Collection[str]) -> Finding | None:
        """A failure that leaves the data whole holds up only what waits for that very task."""
        idle = [each for each in findings if "blocks-nothing" in self.evidence.cause(each.cause).traits]
        idle += [each.root for each in idle if each.root and each.root.subject.task_id not in task_ids]
        return next((each for each in findings if each not in idle), None)

    def _unseen(self, dag_id: str, runs: list[Run]) -> list[Finding]:
        return [unfollowed(dag_id)] if too_little_read(self.evidence, dag_id, runs) else []

    def _entering(self, step: Step) -> "RuleRunner":
        return replace(self, trail=(*self.trail, step))

    def _run_rule(self, run: Run, task_ids: Collection[str]) -> Rule[DagScope]:
        return lambda _: self._findings_in(run, task_ids)

    def _findings_in(self, run: Run, task_ids: Collection[str]) -> list[Finding]:
        evidence, inner = self.evidence, self._entering((run.dag_id, run.run_id, frozenset(task_ids)))
        side_by_side([partial(need_outline, evidence, run.dag_id), partial(_need_failed, evidence, run)])
        only = with_upstream(tasks_of(evidence, run.dag_id), task_ids)
        if run.state not in RUN_RULES:
            return [explain_unknown_run_state(evidence, run)]
        return apply_rules(RUN_RULES[run.state], RunScope(evidence, run, inner, only))


def current_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """The runs that say how the DAG is today. A failure that green runs have followed is not among them."""
    runs = known_runs(evidence, dag_id)
    running = [run for run in runs if run.state == "running"]
    queued = [run for run in runs if run.state == "queued"]
    strange = [run for run in runs if run.state not in RUN_STATES]
    chosen = [*running[:1], *running[-1:], *queued[:1], *last_words(runs), *strange[-1:]]
    return list(dict.fromkeys(chosen))


def _need_failed(evidence: Evidence, run: Run) -> None:
    if run.state == "failed":
        evidence.need(tasks_in(run, "failed"))


def _once_each(findings: list[Finding]) -> list[Finding]:
    """Drops findings that repeat the same cause and task in another run."""
    first_run: dict[tuple[str | None, ...], str | None] = {}
    kept: dict[object, Finding] = {}
    for each in findings:
        at = each.subject
        place = each.cause, at.dag_id, at.task_id, at.name
        if first_run.setdefault(place, at.run_id) == at.run_id:
            kept.setdefault((place, at.map_index), each)
    return list(kept.values())
