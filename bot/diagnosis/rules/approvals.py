"""A task that waits for a person to answer its question."""

from collections.abc import Sequence
from textwrap import shorten

from bot.airflow.model import AWAITING_INPUT, RequiredAction, Run, TaskInstance
from bot.airflow.queries import GetServer, ListRequiredActions
from bot.core.text import Text, counted, listing, quoted, say
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding
from bot.diagnosis.naming import run_name, task_name, task_subject
from bot.diagnosis.rules.ids import AWAITING_APPROVAL

_LONGEST_QUESTION = 200
_LONGEST_OPTION = 40


def explain_approval(evidence: Evidence, run: Run, under_way: Sequence[TaskInstance]) -> Finding | None:
    """Finds such a task. Before 3.3 it is `deferred`, and only its open question marks it."""
    server = evidence.get(GetServer())
    states = [AWAITING_INPUT, *(["deferred"] if server and server.capabilities.required_actions else [])]
    parked = [each for each in under_way if each.state in states]
    if not parked:
        return None
    actions = evidence.items(ListRequiredActions(run.dag_id, run.run_id))
    asked = {(each.task_id, each.map_index): each for each in actions}
    waiting = [
        each for each in parked if each.state == AWAITING_INPUT or (each.task_id, each.map_index) in asked
    ]
    if not waiting:
        return None
    task = min(waiting, key=lambda each: (each.start or evidence.now, each.task_id, each.map_index))
    action = asked.get((task.task_id, task.map_index))
    since = (action and action.asked_at) or task.start or run.start or run.run_after
    waited = evidence.now - since
    others = say(" {} for an answer too.", counted(len(waiting) - 1, "other task waits", "other tasks wait"))
    lines = (
        *(_question(action) if action else ()),
        say("It has waited for {} in {}.{}", waited, run_name(run), others if len(waiting) > 1 else ""),
    )
    return Finding(
        cause=AWAITING_APPROVAL,
        subject=task_subject(task),
        confidence="high",
        retry="futile",
        summary=say("{} waits for a person's answer", task_name(task)),
        evidence=lines,
        since=since,
        alertable=waited > evidence.settings.stalled_after,
    )


def _question(action: RequiredAction) -> list[Text]:
    """A question is rendered from the run's data, so it is withheld wherever log text is."""
    question = quoted(shorten(action.subject, _LONGEST_QUESTION, placeholder=" …"))
    options = (quoted(shorten(each, _LONGEST_OPTION, placeholder=" …")) for each in action.options)
    lines = [say("It asks: {}", question), say("The choices are {}.", listing(options, most=5))]
    if action.assigned_users:
        users = listing((say("`{}`", name) for name in action.assigned_users), most=5)
        lines.append(say("Only {} may answer.", users))
    return lines
