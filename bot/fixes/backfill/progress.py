"""The message that shows a backfill's progress."""

from bot.core.blocks import Block, Bullets, Buttons, Message, Paragraph
from bot.core.text import Text, dated, link, say
from bot.diagnosis.findings import Fix
from bot.diagnosis.history import typical
from bot.fixes.backfill import pacing
from bot.fixes.batch import ICONS, control_buttons, delay_notice, first_few, progress, started_by
from bot.fixes.buttons import fix_button
from bot.fixes.context import FixContext
from bot.fixes.model import IN_FLIGHT, WENT_WRONG, FixRequest, Step, in_state
from bot.fixes.own_failures import starts_run

RETRY_FAILED = "backfill-retry"


def progress_message(context: FixContext, request: FixRequest, steps: list[Step]) -> Message:
    current = pacing.latest_by_date(steps)
    blocks: list[Block] = [progress(current), *delay_notice(request, current)]
    if request.state == "running":
        blocks.append(Paragraph(_outlook(request, steps, current)))
    if request.remark:
        blocks.append(Paragraph(request.remark))
    notable = [*in_state(current, *WENT_WRONG), *in_state(current, "expected"), *in_state(current, "skipped")]
    if notable:
        blocks.append(Bullets(tuple(first_few([line_about(context, step) for step in notable]))))
    blocks.append(started_by(request))
    buttons = control_buttons(request, current)
    if in_state(current, *WENT_WRONG) and request.state != "cancelled":
        again = Fix(remedy=RETRY_FAILED, dag_id=request.fix.dag_id, arguments={"backfill": request.token})
        buttons += (fix_button("Retry failed", request.deployment, again),)
    if buttons:
        blocks.append(Buttons(buttons))
    return Message(say("{} *Backfill of {}*", ICONS[request.state], request.what), tuple(blocks))


def date_of(step: Step) -> str:
    assert step.logical_date
    return dated(step.logical_date)


def line_about(context: FixContext, step: Step) -> Text:
    date, fix = date_of(step), step.fix
    has_run = fix.run_id and (step.state in ("failed", "expected") or not starts_run(fix))
    named = link(date, context.deployment.links.run(fix.dag_id or "", fix.run_id or "")) if has_run else date
    return say("{}: {}", named, step.remark)


def _outlook(request: FixRequest, steps: list[Step], current: list[Step]) -> Text:
    together, full = pacing.at_once(request, steps), request.memory["at_once"]
    pace = say("{} at a time", together)
    if together < full:
        pace = say("{}, down from {} because tasks {}", pace, full, request.memory["slowed_for"])
    took = (
        step.ended_at - step.sent_at for step in in_state(steps, "worked") if step.ended_at and step.sent_at
    )
    each = typical(took) or pacing.usual_length(request)
    left = in_state(current, "waiting", *IN_FLIGHT)
    if each is None or not left:
        return say("{}.", pace)
    in_batches = request.memory["method"] == "api-only" and any(starts_run(step.fix) for step in left)
    return say("About {} left, {}.", pacing.time_for(len(left), together, each, in_batches=in_batches), pace)
