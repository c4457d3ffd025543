"""`eta`: for someone who waits for the data and does not use Airflow."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any, Literal, get_args

from bot.advice.layout import not_checked_note
from bot.core.blocks import Block, Bullets, Message, Paragraph
from bot.core.text import Text, code, counted, dated, duration, join, listing, say
from bot.diagnosis.asset_conditions import in_words
from bot.diagnosis.causes import WITHHELD
from bot.diagnosis.rules.ids import COMPONENT_DOWN, PAUSED
from bot.reports.eta.forecast import Forecast, Window
from bot.reports.eta.report import Eta, Obstacle

State = Literal["blocked", "delayed", "in-progress", "unknown", "up-to-date"]  # worst first

_ICONS: dict[State, str] = {
    "blocked": "🔴",
    "delayed": "🟠",
    "in-progress": "🔵",
    "unknown": "⚪",
    "up-to-date": "🟢",
}
_FEW_RUNS = 3


def state_of(report: Eta) -> State:
    if report.obstacle and report.obstacle.effect != "caveat":
        return "blocked" if report.obstacle.effect == "stops" else "delayed"
    if report.forecast.stage == "overrunning":
        return "delayed"
    if report.forecast.stage in ("running", "waiting"):
        return "in-progress"
    is_kept_fresh = report.forecast.stage != "unscheduled"
    return "up-to-date" if report.last_good and is_kept_fresh and not report.obstacle else "unknown"


def eta_message(name: str, parts: Sequence[tuple[str, Eta]]) -> Message:
    """The headline is that of the source in the worst state, or else of the last to finish."""
    (source, first), *others = sorted(parts, key=lambda part: _urgency(part[1]))
    blocks: list[Block] = [Bullets(tuple(_lines(first)))]
    if others:
        rest = tuple(
            say("{} `{}`: {}", _ICONS[state_of(each)], label, _verdict(each)) for label, each in others
        )
        blocks = [
            Paragraph(say("It depends most on `{}`:", source)),
            *blocks,
            Paragraph(say("*It also needs*")),
            Bullets(rest),
        ]
    gaps = list(dict.fromkeys(gap for _, each in parts for gap in each.not_checked))
    headline = say("{} *{}: {}*", _ICONS[state_of(first)], name, _verdict(first))
    return Message(headline, (*blocks, *not_checked_note(gaps)))


def eta_json(name: str, parts: Sequence[tuple[str, Eta]]) -> dict[str, Any]:
    sources = [_part_json(label, each) for label, each in sorted(parts, key=lambda part: _urgency(part[1]))]
    return {"name": name, **sources[0], "other_sources": sources[1:]}


def _part_json(label: str, report: Eta) -> dict[str, Any]:
    forecast, obstacle = report.forecast, report.obstacle
    return {
        "source": label,
        "dag_id": report.dag_id,
        "state": state_of(report),
        "summary": str(_verdict(report)),
        "last_good": report.last_good,
        "data_date": report.data_date,
        "note": report.note,
        "covers_until": report.covers_until,
        "finish": forecast.finish and asdict(forecast.finish),
        "based_on_runs": forecast.based_on,
        "backlog": forecast.backlog,
        "blocker": obstacle and _obstacle_json(obstacle),
        "not_checked": report.not_checked,
    }


def _obstacle_json(obstacle: Obstacle) -> dict[str, Any]:
    fields = {name: value for name, value in asdict(obstacle).items() if name != "plainly"}
    return {**fields, "summary": str(_what_happened(obstacle))}


def _urgency(report: Eta) -> tuple[int, float]:
    finish = report.forecast.finish
    return get_args(State).index(state_of(report)), -finish.latest.timestamp() if finish else -float("inf")


def _verdict(report: Eta) -> Text:
    state, obstacle, finish = state_of(report), report.obstacle, report.forecast.finish
    if obstacle and state == "blocked":
        nameless = "a restricted pipeline" if obstacle.cause == WITHHELD else "Airflow"
        thing = code(obstacle.dag_id) if obstacle.dag_id else say(nameless)
        return say(
            "no estimate until {} is {}", thing, "switched back on" if obstacle.cause == PAUSED else "fixed"
        )
    if state == "delayed":
        return say("running late, with no reliable estimate")
    if state == "in-progress":
        return (
            say("should be ready {}", _soon(finish, report.now))
            if finish
            else say("on its way, with no estimate yet")
        )
    if state == "up-to-date":
        return say("up to date")
    return (
        say("last updated {} ago", report.now - report.last_good)
        if report.last_good
        else say("no good data in its recent runs" if report.has_run else "no good data yet")
    )


def _lines(report: Eta) -> Iterator[Text]:
    if report.last_good:
        ago = report.now - report.last_good
        yield say("*Last good:* {}{} ({} ago).", _which_data(report), report.last_good, ago)
    else:
        yield say("*Last good:* I found no recent update that went well.")
    if report.note:
        yield say("*Note:* {}.", report.note)
    obstacle = report.obstacle
    if obstacle:
        label = "Take care" if obstacle.effect == "caveat" else "Held up"
        yield say(
            "*{}:* {}.{}",
            label,
            _what_happened(obstacle),
            say(" Since {}.", obstacle.since) if obstacle.since else "",
        )
        if obstacle.effect == "stops":
            yield say("*Whose:* {}.", _whose(obstacle))
    if obstacle and obstacle.effect != "caveat":
        yield from _afterwards(report, obstacle)
    else:
        yield _outlook(report)


def _which_data(report: Eta) -> Text:
    if report.covers_until:
        return say("data up to {}, ready at ", report.covers_until)
    return say("the data of {}, ready at ", dated(report.data_date)) if report.data_date else Text()


def _what_happened(obstacle: Obstacle) -> Text:
    if obstacle.cause == COMPONENT_DOWN:
        return say("a part of Airflow, which runs the pipelines, is down")
    if obstacle.cause == WITHHELD:
        return say("a restricted pipeline is in the way")
    subject = say("the pipeline `{}`", obstacle.dag_id) if obstacle.dag_id else say("a pipeline")
    again = "; it will try again by itself" if obstacle.effect == "retries" else ""
    if obstacle.for_older_date:
        return say("in a run for an older date, {} {}{}", subject, obstacle.plainly, again)
    return say("{} {}{}", subject, obstacle.plainly, again)


def _whose(obstacle: Obstacle) -> Text:
    if obstacle.cause == WITHHELD:
        return say("the team that runs Airflow can tell you whom to ask")
    if obstacle.dag_id is None:
        return say("the team that runs Airflow")
    return listing(obstacle.owners) or say(
        "`{}` names no owner, so ask the team that runs Airflow", obstacle.dag_id
    )


def _afterwards(report: Eta, obstacle: Obstacle) -> Iterator[Text]:
    usual = say("A whole run {}.", _takes(report.forecast)) if report.forecast.usual else Text()
    is_own_failure = (
        obstacle.dag_id == report.dag_id and obstacle.task_id and report.forecast.stage == "scheduled"
    )
    again = say("The next scheduled run starts {}.", report.forecast.start) if is_own_failure else Text()
    if usual or again:
        yield say("*Then:* {}", join([usual, again], " "))


def _outlook(report: Eta) -> Text:
    forecast = report.forecast
    finish = say(" It should be ready {}.", _between(forecast.finish)) if forecast.finish else ""
    usual = (
        say(" A run {}.", _takes(forecast)) if forecast.usual else " There are no past runs to estimate from."
    )
    behind = f", with {counted(forecast.backlog, 'more run')} to catch up" if forecast.backlog else ""
    match forecast.stage:
        case "running":
            return say(
                "*Now:* an update has been running since {}{}.{}{}", forecast.start, behind, finish, usual
            )
        case "overrunning":
            return say(
                "*Now:* the update that began {} is taking longer than any recent one.{}",
                forecast.start,
                usual,
            )
        case "waiting":
            return say("*Now:* an update is about to start{}.{}{}", behind, finish, usual)
        case "scheduled":
            return say("*Next update:* starts {}.{}{}", forecast.start, finish, usual)
        case "after-inputs":
            inputs = say("after an update of {}", in_words(forecast.awaited)) if forecast.awaited else None
            return say("*Next update:* starts {}.{}{}", inputs or "when its inputs arrive", finish, usual)
    if report.dag_id is None:
        return say("*Next update:* no estimate, because no pipeline in this Airflow produces it.")
    return say(
        "*Next update:* none is scheduled, so someone has to start it.{}", usual if forecast.usual else ""
    )


def _takes(forecast: Forecast) -> Text:
    shortest, longest = forecast.usual or (timedelta(), timedelta())
    runs = counted(forecast.based_on, "run")
    return say(
        "takes {}, going by {}",
        _range(shortest, longest),
        f"only {runs}" if forecast.based_on < _FEW_RUNS else f"the last {runs}",
    )


def _range(shortest: timedelta, longest: timedelta) -> str:
    first, last = duration(shortest), duration(longest)
    if longest < timedelta(seconds=1):
        return "less than a second"
    if first == last:
        return f"about {last}"
    has_one_unit = first.split()[1:] == last.split()[1:] and len(first.split()) == 2
    return f"{first.split()[0] if has_one_unit else first} to {last}"


def _soon(finish: Window, now: datetime) -> str:
    if finish.earliest - now < timedelta(minutes=1):
        return f"within {duration(max(finish.latest - now, timedelta(minutes=1)))}"
    return f"in {_range(finish.earliest - now, finish.latest - now)}"


def _between(finish: Window) -> Text:
    """Times are shown to the minute, so the end is rounded up."""
    latest = finish.latest + timedelta(seconds=59)
    if finish.latest - finish.earliest < timedelta(minutes=1):
        return say("by about {}", latest)
    return say("between {} and {}", finish.earliest, latest)
