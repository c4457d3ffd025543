"""`when`: the next runs as a table, and what an unpause would start."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from bot.advice.layout import not_checked_note
from bot.airflow.model import NextRun
from bot.core.blocks import Block, Message, Note, Paragraph, Preformatted
from bot.core.text import Text, counted, duration, join, say
from bot.diagnosis.asset_conditions import in_words
from bot.diagnosis.ticks import zone_named
from bot.reports.when.report import When

_TIME_TO_ACT = timedelta(minutes=2)


def when_message(report: When, name: str, *, wide: bool = False) -> Message:
    """Unless it is `wide`, the table fits a phone."""
    icon, summary = _headline(report)
    blocks = (*_blocks(report, wide), *not_checked_note(report.not_checked))
    return Message(say("{} *{}: {}*", icon, name, summary), blocks)


def when_json(report: When) -> dict[str, Any]:
    return {
        "dag_id": report.dag_id,
        "summary": str(_headline(report)[1]),
        "schedule": report.schedule.summary or None,
        "timezone": report.details and report.details.timezone,
        "catchup": report.details and report.details.catchup,
        "paused": report.is_paused,
        "computed": report.is_computed,
        "runs": [asdict(run) for run in report.runs],
        "already_due": report.already_due,
        "unfinished_runs": report.unfinished,
        "awaited_assets": report.awaited_assets,
        "awaited_condition": report.awaited_condition and str(in_words(report.awaited_condition)),
        "obstacles": [str(each) for each in report.obstacles],
        "not_checked": report.not_checked,
    }


def _headline(report: When) -> tuple[str, Text]:
    if report.obstacles:
        return "🟠", report.obstacles[0]
    if report.is_paused:
        starts = (
            say("; unpausing starts {}", counted(report.already_due, "run")) if report.already_due else ""
        )
        return "⏸️", say("it is paused{}", starts)
    if report.runs and (due := report.runs[0].run_after):
        if due > report.now:
            return "🕒", say("the next run starts in {}", due - report.now)
        return "🕒", say("{} due now", counted(report.already_due or 1, "run is", "runs are"))
    plain = {
        "none": "it has no schedule, and runs only when triggered",
        "assets": "it runs when its assets are updated",
        "continuous": "each run starts as soon as the one before has ended",
    }
    return "🕒", say(plain.get(report.schedule.kind, "Airflow plans no further run"))


def _blocks(report: When, wide: bool) -> Iterator[Block]:
    for obstacle in report.obstacles[1:]:
        yield Paragraph(say("Also, {}.", obstacle))
    if report.is_paused:
        yield Paragraph(_unpausing(report))
    whole = report.details and report.details.assets
    if whole and report.awaited_condition != whole:
        yield Paragraph(say("It is scheduled on {}.", in_words(whole)))
    if report.awaited_condition:
        yield Paragraph(say("It waits for {}.", in_words(report.awaited_condition)))
    end = report.details and report.details.end_date
    if end and not report.runs:
        yield Paragraph(say("Its `end_date` is {}.", end))
    if not report.runs:
        return
    zone_name = report.details.timezone if report.details else "UTC"
    zone = zone_named(zone_name)
    yield Paragraph(_first_run(report))
    yield Preformatted(_table(report.runs, zone or UTC, report.now, wide))
    yield Note(join(_small_print(report, zone_name if zone else "UTC"), " "))


def _unpausing(report: When) -> Text:
    due, catchup = report.already_due, report.details and report.details.catchup
    if due is None:
        starts = say(
            "Unpausing starts at least one run at once{}.",
            ", and every missed one: catchup is on" if catchup else "",
        )
    elif due == 0:
        starts = say("Unpausing starts no new run at once.")
    elif catchup:
        pace = (
            f", {report.runs_at_once} at a time" if report.runs_at_once and due > report.runs_at_once else ""
        )
        starts = say("Catchup is on, so every missed date gets a run, oldest first{}.", pace)
    elif due > 1:
        starts = say(
            "Catchup is off, but Airflow first creates the run that it planned when it last parsed the file, "
            "and then the one for the latest missed date."
        )
    else:
        starts = say("Catchup is off, so only the latest missed date gets a run.{}", _one_more(report))
    resumes = say("{} too.", counted(report.unfinished, "unfinished run resumes", "unfinished runs resume"))
    return join([starts, resumes if report.unfinished else ""], " ")


def _one_more(report: When) -> Text:
    """A frequent DAG's count is out of date by the time that someone has read it."""
    due = report.runs[1].run_after if len(report.runs) > 1 else None
    if due is None or due - report.now > _TIME_TO_ACT:
        return Text()
    return say(" The next is due in {}, so expect two runs close together.", due - report.now)


def _first_run(report: When) -> Text:
    run = report.runs[0]
    has_passed = run.run_after is not None and run.run_after <= report.now
    first = "With nothing in the way, the first would be" if report.obstacles else "The first is"
    start = say("{} due {}.", "The first was" if has_passed else first, run.run_after)
    if run.interval_start and run.interval_start != run.interval_end:
        covers = "It covers the data from {} to {}, and its logical date is the start of that."
        return say("{} " + covers, start, run.interval_start, run.interval_end)
    return start


def _small_print(report: When, zone_name: str) -> Iterator[Text]:
    schedule = report.schedule
    if schedule.interval:
        yield say("Schedule: every {}.", schedule.interval)
    elif schedule.summary:
        yield say("Schedule: `{}`.", schedule.summary)
    yield say(
        "The table is in {}{}.", zone_name, "" if zone_name == "UTC" else "; run ids and templates use UTC"
    )
    if not report.is_computed and schedule.kind != "once":
        yield say("I cannot compute this timetable, so this is only what Airflow reports.")
    if report.details and report.details.end_date:
        yield say("It ends {}.", report.details.end_date)


def _table(runs: Sequence[NextRun], zone: tzinfo, now: datetime, wide: bool) -> str:
    starts = [(run.run_after or now).astimezone(zone) for run in runs]
    clock = "%H:%M:%S" if len({start.second for start in starts}) > 1 else "%H:%M"

    def cell(moment: datetime | None, day: str = "%Y-%m-%d" if wide else "%d %b") -> str:
        return moment.astimezone(zone).strftime(f"{day} {clock}") if moment else "none"

    def interval(run: NextRun) -> str:
        if not run.interval_start or not run.interval_end or run.interval_start == run.interval_end:
            return "none"
        length = duration(run.interval_end - run.interval_start)
        return f"{cell(run.interval_start)} to {cell(run.interval_end)}" if wide else length

    rows = [("Starts", "Logical date", "Data interval" if wide else "Interval")]
    rows += [
        (cell(run.run_after, "%a %Y-%m-%d" if wide else "%d %b"), cell(run.logical_date), interval(run))
        for run in runs
    ]
    widths = [max(len(row[column]) for row in rows) for column in range(2)]
    heading, *lines = (f"{row[0]:<{widths[0]}}  {row[1]:<{widths[1]}}  {row[2]}" for row in rows)
    table = [heading]
    for previous, start, line in zip([None, *starts], starts, lines, strict=False):
        if not wide and start.year != (previous or now.astimezone(zone)).year:
            table.append(f"── {start.year} ──")
        if previous and previous.utcoffset() != start.utcoffset():
            table.append(f"── clocks change: {previous.tzname()} to {start.tzname()} ──")
        table.append(line)
    return "\n".join(table)
