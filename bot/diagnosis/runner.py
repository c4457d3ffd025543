"""Runs the rules on a DAG or a run, and lets them follow a wait into other runs and DAGs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from bot.airflow.model import RUN_STATES, Dag, Run
from bot.airflow.queries import GetDag, ListBrokenFiles
from bot.diagnosis.all_clear import doubt
from bot.diagnosis.chains import first_obstacle, loose_end
from bot.diagnosis.evidence import Evidence, side_by_side
from bot.diagnosis.findings import Finding
from bot.diagnosis.graph import with_upstream
from bot.diagnosis.history import is_finished
from bot.diagnosis.queries import known_runs, need_outline, tasks_in, tasks_of
from bot.diagnosis.ranking import ranked
from bot.diagnosis.rules.active_run import explain_active_run
from bot.diagnosis.rules.assets import explain_assets
from bot.diagnosis.rules.calendar import explain_flood, explain_not_due, explain_overdue
from bot.diagnosis.rules.components import component_down, scheduling_stopped
from bot.diagnosis.rules.ended_run import explain_ending
from bot.diagnosis.rules.failures import explain_failures
from bot.diagnosis.rules.green_run import explain_green_run
from bot.diagnosis.rules.overlap import explain_overlap
from bot.diagnosis.rules.parsing import explain_parsing
from bot.diagnosis.rules.paused import explain_pause
from bot.diagnosis.rules.run_slots import explain_run_slots
from bot.diagnosis.rules.start_date import explain_moving_start
from bot.diagnosis.rules.unknown_state import explain_unknown_run_state

# Each hop costs waves of requests; a DAG and its run count as two.
LONGEST_TRAIL = 8

Step = tuple[str, str | None, frozenset[str]]


@dataclass(frozen=True)
class RuleRunner:
    """`task_ids` narrows a question to those tasks and whatever they depend on."""

    evidence: Evidence
    trail: tuple[Step, ...] = ()

    def dag(self, dag: Dag, task_ids: Collection[str] = ()) -> list[Finding]:
        evidence, inner = self.evidence, self._entering((dag.dag_id, None, frozenset()))
        steps: list[Callable[[], Finding | list[Finding] | None]] = [
            partial(scheduling_stopped, evidence),
            partial(component_down, evidence, "dag-processor"),
            partial(explain_parsing, evidence, dag),
            partial(explain_pause, evidence, dag, inner),
            *(partial(inner._findings_in, run, task_ids) for run in current_runs(evidence, dag.dag_id)),
        ]
        if not dag.is_stale and not dag.has_import_errors:
            steps += [
                partial(explain_moving_start, evidence, dag),
                partial(explain_flood, evidence, dag),
                partial(explain_overlap, evidence, dag),
                partial(explain_assets, evidence, dag, inner),
                partial(explain_run_slots, evidence, dag),
            ]
        findings = _once_each(_flat(side_by_side(steps)))
        if any(each.cause == "catchup-flood" for each in findings):  # whose runs are bound to queue
            findings = [each for each in findings if each.cause != "max-active-runs"]
        return ranked(findings or _flat([explain_not_due(evidence, dag) or explain_overdue(evidence, dag)]))

    def run(self, run: Run, task_ids: Collection[str] = ()) -> list[Finding]:
        return ranked(self._findings_in(run, task_ids))

    def behind_dag(self, dag_id: str, task_ids: Collection[str] = ()) -> Finding | None:
        if any(step[0] == dag_id for step in self.trail):
            return None
        if len(self.trail) >= LONGEST_TRAIL:
            return loose_end(dag_id)
        side_by_side(
            [partial(need_outline, self.evidence, dag_id), partial(self.evidence.need, ListBrokenFiles())]
        )
        dag = self.evidence.get(GetDag(dag_id))
        if dag is None:
            return None if self.evidence.is_missing(GetDag(dag_id)) else loose_end(dag_id)
        findings = self.dag(dag, task_ids) or self._unseen(dag_id, current_runs(self.evidence, dag_id))
        # A scheduled DAG that has yet to start is on its way; one that nobody triggers is not.
        is_on_its_way = dag.schedule.kind != "none"
        return first_obstacle(
            each for each in findings if not (each.cause == "not-due-yet" and is_on_its_way)
        )

    def behind_run(self, run: Run, task_ids: Collection[str] = ()) -> Finding | None:
        if self.came_from(run, task_ids):
            return None
        if len(self.trail) >= LONGEST_TRAIL:
            return loose_end(run.dag_id)
        return first_obstacle(self.run(run, task_ids) or self._unseen(run.dag_id, [run]))

    def came_from(self, run: Run, task_ids: Collection[str]) -> bool:
        return (run.dag_id, run.run_id, frozenset(task_ids)) in self.trail

    def _unseen(self, dag_id: str, runs: list[Run]) -> list[Finding]:
        return [loose_end(dag_id)] if doubt(self.evidence, dag_id, runs) else []

    def _entering(self, step: Step) -> "RuleRunner":
        return replace(self, trail=(*self.trail, step))

    def _findings_in(self, run: Run, task_ids: Collection[str]) -> list[Finding]:
        evidence, inner = self.evidence, self._entering((run.dag_id, run.run_id, frozenset(task_ids)))
        side_by_side([partial(need_outline, evidence, run.dag_id), partial(_need_failed, evidence, run)])
        only = with_upstream(tasks_of(evidence, run.dag_id), task_ids)
        if run.state not in RUN_STATES:
            return [explain_unknown_run_state(evidence, run)]
        if run.state == "success":
            return explain_green_run(evidence, run, inner, only)
        if run.state != "failed":
            return explain_active_run(evidence, run, inner, only)
        steps: list[Callable[[], Finding | list[Finding] | None]] = [
            partial(explain_failures, evidence, run, inner, only),
            partial(explain_ending, evidence, run),
        ]
        return _flat(side_by_side(steps))


def current_runs(evidence: Evidence, dag_id: str) -> list[Run]:
    """The runs that say how the DAG is today. A failure that green runs have followed is not among them."""
    runs = known_runs(evidence, dag_id)
    running = [run for run in runs if run.state == "running"]
    queued = [run for run in runs if run.state == "queued"]
    finished = [run for run in runs if is_finished(run)]
    last_ended = sorted(finished, key=lambda run: run.end or run.run_after)[-1:]
    strange = [run for run in runs if run.state not in RUN_STATES]
    chosen = [*running[:1], *running[-1:], *queued[:1], *last_ended, *finished[-1:], *strange[-1:]]
    return list(dict.fromkeys(chosen))


def _need_failed(evidence: Evidence, run: Run) -> None:
    if run.state == "failed":
        evidence.need(tasks_in(run, "failed"))


def _flat(results: list[Finding | list[Finding] | None]) -> list[Finding]:
    return [
        each for result in results if result for each in (result if isinstance(result, list) else [result])
    ]


def _once_each(findings: list[Finding]) -> list[Finding]:
    """The same trouble in a second run adds nothing."""
    first: dict[tuple[str | None, ...], Finding] = {}
    for each in findings:
        first.setdefault((each.cause, each.subject.dag_id, each.subject.task_id, each.subject.name), each)
    return list(first.values())
