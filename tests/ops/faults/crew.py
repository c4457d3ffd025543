"""The people on call, who keep at a retry until it has gone through."""

import asyncio
from contextlib import suppress

from bot.demo.chat.controls import NotPossibleError
from bot.demo.chat.delivery import NotAcknowledgedError

SETBACKS = (TimeoutError, NotAcknowledgedError, NotPossibleError)
PREVIEW_SECONDS = 15
SECONDS_BETWEEN_TRIES = 5


async def retry_until_cleared(slack, airflow, failure):
    people = (slack.on_call, slack.engineer)[: failure.fixers]

    def is_cleared():
        return airflow.writes["clear", failure.dag_id, failure.run_id] > 0

    while not is_cleared():
        modals = await asyncio.gather(*(_preview(person, failure) for person in people))
        # A preview made after the clear may show a new failure, which it would be right to retry.
        if not is_cleared():
            await asyncio.gather(*map(_confirm_twice, people, modals))
        await asyncio.sleep(SECONDS_BETWEEN_TRIES)


async def _preview(person, failure):
    with suppress(*SETBACKS):
        sent = await person.command(f"/airflow {failure.fix} {failure.dag_id} {failure.run_id}")
        return await sent.modal(lambda modal: modal.submit_label, within=PREVIEW_SECONDS)
    return None


async def _confirm_twice(person, modal):
    with suppress(*SETBACKS):
        if modal:
            await (await person.submit(modal)).replay()
