"""Which code a run gets when its tasks run again.

A git bundle pins each run to a commit. A DAG's version number cannot stand in for that: an edit inside a
task makes no new version.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.airflow.links import short_commit
from bot.airflow.model import ACTIVE_RUN_STATES, Run
from bot.core.blocks import Choice
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes.context import FixContext
from bot.fixes.model import Step

CODE = "code"  # the name of the form's choice, and of the fix's argument
_LATEST, _ORIGINAL = "latest", "original"
_LABEL = "Code to run"


@dataclass(frozen=True)
class Commits:
    own: str | None = None  # None when nothing pins the run
    latest: str | None = None
    obstacle: Text | None = None  # why Airflow cannot move this run to the latest
    has_other_tasks: bool = False

    @property
    def differ(self) -> bool:
        return bool(self.own and self.latest and self.own != self.latest)

    @property
    def can_choose(self) -> bool:
        return self.differ and not self.obstacle

    def moves(self, fix: Fix) -> bool:
        return self.can_choose and fix.arguments.get(CODE) != _ORIGINAL

    def to_run(self, fix: Fix) -> str | None:
        return self.latest if self.moves(fix) else self.own

    def lines(self) -> list[Text]:
        if not self.own:
            return [say("The code is the DAG's file as it is now.")]
        own, latest = short_commit(self.own), short_commit(self.latest or "")
        if not self.differ:
            return [say("The code is commit `{}`, {}.", own, "the DAG's latest" if latest else "as before")]
        if self.obstacle:
            return [
                say(
                    "The code stays at commit `{}`, not the DAG's latest, `{}`. {}",
                    own,
                    latest,
                    self.obstacle,
                )
            ]
        added = " With the latest, any task added since then runs too." if self.has_other_tasks else ""
        return [say("The run used commit `{}`, and the DAG is now at `{}`.{}", own, latest, added)]

    def choice(self) -> tuple[Choice, ...]:
        latest, own = short_commit(self.latest or ""), short_commit(self.own or "")
        return _choice(f"Commit {latest}, the latest", f"Commit {own}, as before") if self.can_choose else ()


async def of_run(context: FixContext, run: Run) -> Commits:
    if not run.bundle_version:
        return Commits()
    details = await context.details(run.dag_id)
    release = await context.release()
    has_other_tasks, obstacle = run.version != details.version, None
    if not release.capabilities.clear_on_latest:
        obstacle = say("Airflow 3.0 cannot move a run to another commit. For the latest, trigger a new run.")
    elif run.state in ACTIVE_RUN_STATES and not (has_other_tasks and release.since(3, 3)):
        # It would accept `run_on_latest_version`, and run the old commit all the same.
        obstacle = say(
            "Airflow cannot move a run that is still going. For the latest, "
            "let the run end or use mark-failed, then retry."
        )
    return Commits(run.bundle_version, details.bundle_version, obstacle, has_other_tasks)


def lines_for_many(runs: Sequence[Commits]) -> list[Text]:
    lines = []
    if movable := [each for each in runs if each.can_choose]:
        added = any(each.has_other_tasks for each in movable)
        lines.append(
            say(
                "{} used an older commit than the DAG's latest.{}",
                counted(len(movable), "run"),
                " With the latest, any task added since then runs too." if added else "",
            )
        )
    if stuck := [each for each in runs if each.differ and each.obstacle]:
        lines.append(
            say("{} on an older commit. {}", counted(len(stuck), "run stays", "runs stay"), stuck[0].obstacle)
        )
    return lines


def choice_for_many(runs: Sequence[Commits]) -> tuple[Choice, ...]:
    can_choose = any(each.can_choose for each in runs)
    return _choice("The latest commit", "Each run's own commit, as before") if can_choose else ()


def as_chosen(steps: Sequence[Step], inputs: Mapping[str, tuple[str, ...]]) -> list[Step]:
    """The steps, with the form's answer to `choice_for_many`."""
    chosen = {CODE: _ORIGINAL} if _ORIGINAL in inputs.get(CODE, ()) else {}

    def arguments(fix: Fix) -> dict[str, str]:
        return {name: value for name, value in fix.arguments.items() if name != CODE} | chosen

    return [replace(step, fix=replace(step.fix, arguments=arguments(step.fix))) for step in steps]


def is_as_previewed(step: Step, previewed: str | None) -> bool:
    """Whether it would run `previewed`, the commit that the form offered first, or the run's own."""
    return step.fix.arguments.get(CODE) == _ORIGINAL or step.before.get("commit") == previewed


def _choice(latest: str, original: str) -> tuple[Choice, ...]:
    return (Choice(CODE, _LABEL, {_LATEST: latest, _ORIGINAL: original}, initial=(_LATEST,)),)
