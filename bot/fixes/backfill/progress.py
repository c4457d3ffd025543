"""The one message that follows a backfill."""

from bot.core.blocks import Block, Bullets, Buttons, Message, Note, Paragraph
from bot.core.text import Text, dated, link, person, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.history import typical
from bot.fixes.backfill import pacing
from bot.fixes.batch import ICONS, first_few, hold_up, progress, steering
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContext
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, Order, Step, among

RETRY_FAILED = "backfill-retry"


def progress_message(site: FixContext, order: Order, steps: list[Step]) -> Message:
    current = pacing.latest_by_date(steps)
    blocks: list[Block] = [progress(current), *hold_up(order, current)]
    if order.state == "running":
        blocks.append(Paragraph(_outlook(order, steps, current)))
    if order.remark:
        blocks.append(Paragraph(order.remark))
    notable = [*among(current, *WENT_WRONG), *among(current, "expected"), *among(current, "skipped")]
    if notable:
        blocks.append(Bullets(tuple(first_few([line_about(site, step) for step in notable]))))
    blocks.append(Note(say("Started by {}", person(order.confirmed_by or ""))))
    buttons = steering(order, current)
    if among(current, *WENT_WRONG) and order.state != "cancelled":
        again = Fix(remedy=RETRY_FAILED, dag_id=order.fix.dag_id, arguments={"backfill": order.token})
        buttons += (fix_button("Retry failed", order.deployment, again),)
    if buttons:
        blocks.append(Buttons(buttons))
    return Message(say("{} *Backfill of {}*", ICONS[order.state], order.what), tuple(blocks))


def date_of(step: Step) -> str:
    assert step.logical_date
    return dated(step.logical_date)


def line_about(site: FixContext, step: Step) -> Text:
    date, fix = date_of(step), step.fix
    has_run = fix.run_id and (step.state in ("failed", "expected") or fix.remedy != "trigger")
    named = link(date, site.deployment.links.run(fix.dag_id or "", fix.run_id or "")) if has_run else date
    return say("{}: {}", named, step.remark)


def _outlook(order: Order, steps: list[Step], current: list[Step]) -> Text:
    together, full = pacing.at_once(order, steps), order.memory["at_once"]
    pace = say("{} at a time", together)
    if together < full:
        pace = say("{}, down from {} because tasks {}", pace, full, order.memory["slowed_for"])
    took = (step.ended_at - step.sent_at for step in among(steps, "worked") if step.ended_at and step.sent_at)
    each = typical(took) or pacing.usual_length(order)
    left = among(current, "waiting", *IN_FLIGHT)
    if each is None or not left:
        return say("{}.", pace)
    in_batches = order.memory["method"] == "api-only" and any(step.fix.remedy == "trigger" for step in left)
    return say("About {} left, {}.", pacing.time_for(len(left), together, each, in_batches=in_batches), pace)
