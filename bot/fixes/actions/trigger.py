"""Start a run: now, or for a date, with the data interval that the scheduler would have given it."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter, ValidationError

from bot.airflow.changes import CONF_PLACEHOLDER
from bot.airflow.changes import Trigger as NewRun
from bot.airflow.model import Dag, DagDetails, NextRun, Run
from bot.airflow.queries import ListRuns, ListTasks
from bot.airflow.writer import Writer
from bot.core.blocks import TextInput
from bot.core.errors import UserError
from bot.core.masking import MASK
from bot.core.text import Text, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.naming import dated_in
from bot.diagnosis.timetable import runs_between, with_task_dates
from bot.fixes import risks, runs
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step, TargetedFix
from bot.fixes.parsing import CommandLine, values_in
from bot.parsing.dates import parse_span
from bot.parsing.words import straightened, words

LONGEST_CONF = 2000
_CONF = re.compile(r"""(?:(?<!\S)(?:-{0,2}conf|-c)[ =:]*)?['"`]*(?P<json>\{(?:.*\}|.*))['"`]*""", re.I | re.S)
_CONF_OBJECT = TypeAdapter(dict[str, object])
_CONF_HINT = 'A JSON object, such as {"region": "emea"}. No secrets: dagmedic stores it.'


class Trigger(FixAction):
    id = "trigger"
    label = "Trigger run"
    verb = "trigger {}"
    did = "triggered {}"
    example = "my_dag [2026-03-01] [conf]"
    purpose = "start a run, now or for a date"
    phrases = r"kick off(?: (.*))?|start a (?:new )?run(?: (.*))?|run (.*) now"
    right = "trigger"
    acts_on = "dag"
    takes = "dates"
    starts_run = True

    @classmethod
    async def parse(cls, line: CommandLine) -> TargetedFix:
        context, fix = await line.dag()
        text = straightened(line.text)
        typed = _CONF.search(text)
        rest = words(text.replace(typed[0], " "))[1:] if typed else line.rest
        if rest and not 0 < len(values_in(rest)) <= 2:
            raise UserError(line.usage)
        arguments = {
            "logical_date": " ".join(values_in(rest)),
            "conf": line.mask(typed["json"]) if typed else "",
        }
        fix = replace(fix, arguments={name: value for name, value in arguments.items() if value})
        try:
            _conf(fix)
        except UserError as error:  # Slack keeps no copy of a slash command
            raise UserError(f"{error} You wrote: {arguments['conf']}") from None
        return context.target(fix)

    def validate(self, fix: Fix) -> None:
        _conf(fix)

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        dated = await self._dated(context, fix)
        conf = {"conf": fix.arguments["conf"]} if "conf" in fix.arguments else {}
        return replace(dated, arguments=dated.arguments | conf)

    async def _dated(self, context: FixContext, fix: Fix) -> Fix:
        if fix.run_id and "logical_date" in fix.arguments:
            return fix  # it is being previewed again
        dag, details = await parsed_dag(context, fix)
        if not (date := fix.arguments.get("logical_date")):
            now = context.now.replace(microsecond=0)
            return replace(dated_run(dag.dag_id, NextRun(logical_date=now)), run_id=f"{run_id_for(now)}_now")
        first, last = parse_span(date, details.timezone)
        _refuse_empty_run(last if details.start_date and first < details.start_date else first, details)
        scheduled = (
            runs_between(dag, details, first, last) if dag.schedule.kind in ("cron", "interval") else None
        )
        if scheduled is None or (not scheduled and first == last):
            return dated_run(dag.dag_id, NextRun(logical_date=first))
        if len(scheduled) != 1:
            raise NotApplicableError(
                f"{context.name(fix.dag_id)} has {len(scheduled)} scheduled runs for {date}. "
                f"Give the time too, as in {first:%Y-%m-%d}T06:00, or use backfill for several."
            )
        if scheduled[0].run_after and scheduled[0].run_after > context.now:
            raise NotApplicableError(
                f"That run is not due until {say('{}', scheduled[0].run_after)}. "
                "Started now, it would see only part of its data, and take the scheduled run's place."
            )
        return dated_run(dag.dag_id, scheduled[0])

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        _, details = await parsed_dag(context, fix)
        date, interval = _date(fix), _interval(fix)
        _refuse_empty_run(date, details)
        if date > context.now:
            raise NotApplicableError("That date is in the future, so the run would only wait.")
        if interval:
            await require_data_intervals(context)
        if existing := await run_dated(context, fix.dag_id, date):
            raise NotApplicableError(
                f"{context.name(fix.dag_id)} already has a run for that date: "
                f"{existing.run_id} ({existing.state}). Use retry or clear-run."
            )
        covers = say("Airflow works out its data interval from that date.")
        if interval:
            covers = say(
                "Its data interval is {} to {}, as if it had been scheduled.",
                *(dated_in(each, details) for each in interval),
            )
        return Plan(
            what=say("a run of {}", context.name(fix.dag_id)),
            changes=(
                say(
                    "A new run starts, with the logical date {} and default parameters, plus any conf below.",
                    dated_in(date, details),
                ),
                covers,
            ),
            basis={},
            inputs=(
                TextInput(
                    "conf",
                    "Conf",
                    fix.arguments.get("conf", ""),
                    _CONF_HINT,
                    optional=True,
                    longest=LONGEST_CONF,
                ),
            ),
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        date, interval = _date(fix), _interval(fix)
        due = interval[1] if interval else date
        new = Run(dag_id=fix.dag_id or "", run_id="", state="queued", run_type="manual", run_after=due)
        beside = say("Another run is active. This one works beside it, or waits if the DAG allows no more.")
        return [
            *await risks.will_not_start(context, fix),
            *([beside] if await runs.latest_runs(context, fix.dag_id, "queued", "running") else ()),
            *await risks.out_of_order(context, new),
        ]

    async def send(self, writer: Writer, step: Step) -> None:
        fix = step.fix
        await writer.trigger(
            NewRun(fix.dag_id or "", fix.run_id or "", _date(fix), _interval(fix), _conf(fix))
        )

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        return await _made_by(context, step) is not None

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        run = await _made_by(context, step)
        if run is None:
            return StepResult("failed", say("Airflow accepted, but has no such run."))
        return replace(
            await runs.follow_run(context, replace(step.fix, run_id=run.run_id)), run_id=run.run_id
        )


def run_id_for(date: datetime) -> str:
    """The id follows from the date, so Airflow itself would refuse a second run."""
    return f"dagmedic__{date.astimezone(UTC).isoformat()}"


def dated_run(dag_id: str, run: NextRun) -> Fix:
    assert run.logical_date
    date = {"logical_date": run.logical_date.astimezone(UTC).isoformat()}
    fix = Fix(remedy=Trigger.id, dag_id=dag_id, run_id=run_id_for(run.logical_date), arguments=date)
    if not (run.interval_start and run.interval_end):
        return fix
    interval = {"from": run.interval_start.isoformat(), "to": run.interval_end.isoformat()}
    return replace(fix, arguments=fix.arguments | interval)


async def parsed_dag(context: FixContext, fix: Fix) -> tuple[Dag, DagDetails]:
    dag = await context.dag(fix)
    if dag.fails_to_parse:
        raise NotApplicableError(
            f"The file of {context.name(dag.dag_id)} does not parse now, so no run can start."
        )
    details = await context.details(dag.dag_id)
    return dag, with_task_dates(details, await context.try_read(ListTasks(dag.dag_id)) or ())


async def require_data_intervals(context: FixContext) -> None:
    if not (await context.capabilities()).trigger_data_interval:
        raise NotApplicableError("Before 2.9, Airflow cannot give a new run its data interval.")


async def run_dated(context: FixContext, dag_id: str | None, date: datetime) -> Run | None:
    query = ListRuns(dag_id=dag_id, logical_from=date, logical_to=date, limit=1)
    return next(iter((await context.runs(query)).items), None)


async def _made_by(context: FixContext, step: Step) -> Run | None:
    """The step's run. One that a backfill made through Airflow's backfill API has Airflow's name."""
    run = await run_dated(context, step.fix.dag_id, _date(step.fix))
    is_ours = run and (
        run.run_type == "backfill" if "batch" in step.before else run.run_id == step.fix.run_id
    )
    return run if is_ours else None


def _refuse_empty_run(date: datetime, details: DagDetails) -> None:
    if details.start_date and date < details.start_date:
        limit = say("before the DAG's start_date, {}", dated_in(details.start_date, details))
    elif details.end_date and date > details.end_date:
        limit = say("after the DAG's end_date, {}", dated_in(details.end_date, details))
    else:
        return
    raise NotApplicableError(f"That date is {limit}. The run would turn green without running a task.")


def _conf(fix: Fix) -> dict[str, object] | None:
    if not (text := straightened(fix.arguments.get("conf", ""))):
        return None
    if len(text) > LONGEST_CONF:
        raise UserError(f"The conf may have {LONGEST_CONF:,} characters. Trigger this run in Airflow.")
    if MASK in text:
        raise UserError(
            "The conf seems to hold a secret, which I neither store nor send. Trigger this run in Airflow."
        )
    if f'"{CONF_PLACEHOLDER}"' in text:
        raise UserError(f"Replace each {CONF_PLACEHOLDER} in the conf with its value.")
    try:
        return _CONF_OBJECT.validate_json(text)
    except ValidationError as error:
        reason = error.errors()[0]["msg"]
        raise UserError(f'The conf must be a JSON object, such as {{"region": "emea"}}. {reason}.') from None


def _date(fix: Fix) -> datetime:
    return datetime.fromisoformat(fix.arguments["logical_date"])


def _interval(fix: Fix) -> tuple[datetime, datetime] | None:
    if "from" not in fix.arguments:
        return None
    return datetime.fromisoformat(fix.arguments["from"]), datetime.fromisoformat(fix.arguments["to"])
