"""The rules that `why` runs, and when. To add one, write its file in rules/ and give it a line here.

The order only breaks ties: findings are sorted by the `rank` in their causes' runbooks.
"""

from bot.diagnosis.rules.active_run import explain_failing_start, explain_queued, explain_running
from bot.diagnosis.rules.approvals import explain_approval
from bot.diagnosis.rules.assets import explain_assets
from bot.diagnosis.rules.calendar import explain_flood, explain_not_due, explain_overdue
from bot.diagnosis.rules.child_runs import explain_children
from bot.diagnosis.rules.components import component_down, scheduling_stopped
from bot.diagnosis.rules.ended_run import explain_ending
from bot.diagnosis.rules.failures import explain_failures
from bot.diagnosis.rules.green_run import explain_green_run
from bot.diagnosis.rules.overlap import explain_overlap
from bot.diagnosis.rules.parsing import explain_parsing
from bot.diagnosis.rules.past import explain_past
from bot.diagnosis.rules.paused import explain_pause
from bot.diagnosis.rules.run_slots import explain_run_slots
from bot.diagnosis.rules.sensor_wait import explain_long_waits
from bot.diagnosis.rules.sensors import explain_sensors
from bot.diagnosis.rules.slots import explain_slots
from bot.diagnosis.rules.start_date import explain_moving_start
from bot.diagnosis.rules.unknown_state import explain_unknown_task_state
from bot.diagnosis.scopes import DagScope, Rule, RunScope

# For every DAG.
DAG_RULES: tuple[Rule[DagScope], ...] = (
    lambda at: scheduling_stopped(at.evidence),
    lambda at: component_down(at.evidence, "dag-processor"),
    lambda at: explain_parsing(at.evidence, at.dag),
    lambda at: explain_pause(at.evidence, at.dag, at.follower),
)

# For a DAG whose file parses.
SCHEDULE_RULES: tuple[Rule[DagScope], ...] = (
    lambda at: explain_moving_start(at.evidence, at.dag),
    lambda at: explain_flood(at.evidence, at.dag),
    lambda at: explain_overlap(at.evidence, at.dag),
    lambda at: explain_assets(at.evidence, at.dag, at.follower),
    lambda at: explain_run_slots(at.evidence, at.dag),
)

# For a DAG in which no other rule has found anything.
FALLBACK_RULES: tuple[Rule[DagScope], ...] = (
    lambda at: explain_not_due(at.evidence, at.dag) or explain_overdue(at.evidence, at.dag),
)

# For a running run, unless something such as a pause or a dead scheduler holds up all of it.
WAIT_RULES: tuple[Rule[RunScope], ...] = (
    lambda at: explain_approval(at.evidence, at.run, at.under_way),
    lambda at: explain_unknown_task_state(at.evidence, at.run, at.under_way),
    lambda at: explain_past(at.evidence, at.run, at.follower, at.only),
    lambda at: explain_slots(at.evidence, at.run, at.under_way, at.follower),
    lambda at: explain_sensors(at.evidence, at.under_way, at.follower),
    lambda at: explain_long_waits(at.evidence, at.run, at.under_way),
    lambda at: explain_children(at.evidence, at.under_way, at.follower),
    lambda at: explain_failing_start(at.evidence, at.under_way),
)

# For a run, by its state.
RUN_RULES: dict[str, tuple[Rule[RunScope], ...]] = {
    "queued": (lambda at: explain_queued(at.evidence, at.run, at.follower),),
    "running": (lambda at: explain_running(at, WAIT_RULES),),
    "success": (lambda at: explain_green_run(at.evidence, at.run, at.follower, at.only),),
    "failed": (
        lambda at: explain_failures(at.evidence, at.run, at.follower, at.only),
        lambda at: explain_ending(at.evidence, at.run),
    ),
}
