"""What a run achieved, which its colour does not tell: Airflow judges a run by its last tasks alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bot.airflow.model import Run, TaskInstance
from bot.diagnosis.history import is_finished
from bot.diagnosis.outcomes.roles import TaskGraph
from bot.diagnosis.outcomes.skips import Accident, Skip, accidents_in, skips_in
from bot.diagnosis.outcomes.trigger_rules import RED, played_out

Kind = Literal[
    "worked",
    "skipped-by-design",  # it did some work, and skipped some as its author meant
    "fallback",  # a task failed, and another did its work
    "teardown-failed",  # only the clean-up failed
    "skipped-by-accident",
    "idle",  # it skipped its work
    "empty",  # it has no tasks
    "hidden-failure",  # it is green, but work failed
    "failed",
]

_WORST_LAST = ("skipped", "success", "failed")
_AROUND_THE_WORK = ("setup", "teardown", "watcher")


@dataclass(frozen=True)
class Outcome:
    """For a run that is under way, this is how it will end if no further task fails."""

    run: Run
    graph: TaskGraph
    instances: tuple[TaskInstance, ...]  # those that succeeded, failed or were skipped
    is_whole: bool = True  # False if some green ones are not among them
    has_unread_failures: bool = False

    @cached_property
    def kind(self) -> Kind:
        is_red = self.run.state == "failed"
        if self.real_failures or self.has_unread_failures or (is_red and not self._is_red_by_design):
            return "hidden-failure" if self.run.state == "success" else "failed"
        if is_finished(self.run) and self.is_whole and not self.instances:
            return "empty"
        if self.accidents:
            return "skipped-by-accident"
        if self.idle_skip:
            return "idle"
        if self.covered_by:
            return "fallback"
        if self.failed_teardowns:
            return "teardown-failed"
        return "skipped-by-design" if self.skips else "worked"

    @property
    def delivered(self) -> bool:
        """Whether the run has ended and its data is there."""
        if self.kind == "skipped-by-accident":
            return is_finished(self.run) and not any(map(self.loses_work, self.accidents))
        return is_finished(self.run) and self.kind not in ("idle", "empty", "hidden-failure", "failed")

    @cached_property
    def states(self) -> dict[str, str]:
        """One for each task. A mapped task has failed if any index has."""
        ranked = sorted(self.instances, key=lambda each: _WORST_LAST.index(each.state))
        is_over = is_finished(self.run) and self.is_whole
        known = {each.task_id: each.state for each in ranked}
        return played_out(self.graph, known, "none" if is_over else "success")

    def instance(self, task_id: str) -> TaskInstance | None:
        """One that has the task's state. None if that state is only foreseen."""
        state = self.states.get(task_id)
        return next((each for each in self.instances if (each.task_id, each.state) == (task_id, state)), None)

    def in_state(self, *states: str) -> list[str]:
        return [name for name, state in self.states.items() if state in states]

    @cached_property
    def real_failures(self) -> list[str]:
        """The failed tasks that cost the run its data."""
        harmless = {*self.echoes, *self.failed_teardowns, *self.covered_by}
        return [name for name in self.in_state("failed") if name not in harmless]

    @cached_property
    def echoes(self) -> dict[str, str]:
        """Each watcher that failed because another task had, and that task."""
        failed = set(self.in_state("failed"))
        return {
            name: first
            for name in sorted(failed)
            if self.graph.role(name) == "watcher"
            for first in self.graph.in_order(self.graph.before(name) & failed)[:1]
        }

    @cached_property
    def failed_teardowns(self) -> list[str]:
        """Those that hold up no work."""
        return [
            name
            for name in self.in_state("failed")
            if self.graph.role(name) == "teardown" and not self._blocked_after(name)
        ]

    @cached_property
    def covered_by(self) -> dict[str, str]:
        """Each failed task whose work another task does, and that task."""
        failed = (name for name in self.in_state("failed") if self.graph.role(name) not in _AROUND_THE_WORK)
        return {name: other for name in failed if (other := self._task_that_covers(name))}

    @cached_property
    def all_skips(self) -> list[Skip]:
        started = {each.task_id for each in self.instances if each.try_number}
        skipped = {each.task_id for each in self.instances if each.state == "skipped"}
        return skips_in(self.graph, self.states, started, skipped.intersection(self.in_state("success")))

    @property
    def skips(self) -> list[Skip]:
        """Without the watchers and fallbacks that had nothing to do."""
        return [each for each in self.all_skips if each.reason != "not-needed"]

    def skip_of(self, task_id: str) -> Skip | None:
        return next((each for each in self.all_skips if task_id in each.tasks), None)

    @cached_property
    def accidents(self) -> list[Accident]:
        return list(accidents_in(self.graph, self.states, self.all_skips))

    def loses_work(self, accident: Accident) -> bool:
        return any(map(self.graph.is_work, accident.lost))

    @cached_property
    def work_done(self) -> list[str]:
        """A task that only found nothing to map over has done none."""
        listers = {
            p for each in self.skips if each.reason == "empty-map" for p in self.graph.parents[each.origin]
        }
        return [name for name in self.in_state("success") if self.graph.is_work(name) and name not in listers]

    @cached_property
    def idle_skip(self) -> Skip | None:
        """The skip that kept the run from doing its work."""
        graph = self.graph
        for skip in self.skips:
            # When a sensor gave up, tasks that only prepared for the skipped ones do not count as work.
            if skip.reason == "gave-up" and any(map(graph.is_work, skip.tasks)):
                skipped = [name for each in self.skips for name in each.tasks if graph.is_work(name)]
                if set(self.work_done) <= graph.before(*skipped):
                    return skip
        if self.work_done or self._has_a_green_path:
            return None
        return next(iter(self.skips), None)

    @property
    def _has_a_green_path(self) -> bool:
        """Whether some path ran from a first task to a last, as when a branch takes its empty side."""
        graph, reached = self.graph, set[str]()
        core = {name for name in graph.order if graph.role(name) not in (*_AROUND_THE_WORK, "fallback")}
        for name in graph.in_order(core):
            parents = core.intersection(graph.parents[name])
            if self.states[name] == "success" and (not parents or parents & reached):
                reached.add(name)
        return any(core.isdisjoint(graph.children[name]) for name in reached)

    @property
    def _is_red_by_design(self) -> bool:
        """A watcher or a teardown can fail a run whose work is done. A timeout leaves work undone."""
        is_cut_off = any(each.reason != "branch" for each in self.skips)
        is_undone = any(map(self.graph.is_work, self.in_state("none")))
        return bool(self.in_state("failed")) and not is_cut_off and not is_undone

    def _blocked_after(self, name: str) -> set[str]:
        return {
            each for each in self.graph.after(name) if self.states[each] in RED and self.graph.is_work(each)
        }

    def _task_that_covers(self, failed: str) -> str | None:
        """It counts only if all the work that the failure blocked leads to it, or to what it goes on to."""
        graph, blocked = self.graph, self._blocked_after(failed)
        for other in self._green(self._alternatives_to(failed)):
            reached = self._green([other, *filter(graph.is_work, graph.after(other))])
            if blocked <= graph.before(*reached):
                return other
        return None

    def _alternatives_to(self, failed: str) -> list[str]:
        """Its fallbacks, and then the other sources of a task that needs only one of them."""
        graph = self.graph
        after = graph.in_order(graph.after(failed))
        red = {failed, *(name for name in after if self.states[name] == "upstream_failed")}
        next_ones = [name for name in after if not red.isdisjoint(graph.parents[name])]
        rivals = [
            parent
            for join in self._green(next_ones)
            if graph.tasks[join].trigger_rule == "one_success"
            and any(map(graph.is_work, (join, *graph.after(join))))
            for parent in graph.parents[join]
            if graph.role(parent) == graph.role(failed) and parent not in graph.before(failed)
        ]
        return [*(name for name in next_ones if graph.role(name) == "fallback"), *rivals]

    def _green(self, task_ids: Iterable[str]) -> list[str]:
        return [name for name in task_ids if self.states[name] == "success"]
