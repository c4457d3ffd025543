"""`why`: what is wrong with a DAG."""

from bot.access.readers import ReadAccess
from bot.chat.cards import Cards
from bot.chat.router import Command, Router
from bot.core import metrics
from bot.core.ports import Conversation
from bot.fixes.service import FixService
from bot.parsing.locate import locate
from bot.questions.why import ask_why, parse_question, question_about
from bot.runtime import Runtime


def install_why(router: Router, runtime: Runtime, remedies: FixService, cards: Cards) -> None:
    async def why(conversation: Conversation) -> None:
        typed = parse_question(conversation.value)
        located = await locate(
            await ReadAccess(runtime.settings, runtime.directory).fleet_for(conversation.user, runtime.fleet),
            typed.dag_id,
        )
        await remedies.require_reader(conversation.user, located.deployment, located.dag_id)
        diagnosis, _ = await ask_why(located, question_about(located, typed.run_id, typed.task_id))
        metrics.answers.labels(diagnosis.findings[0].cause if diagnosis.findings else "healthy").inc()
        await conversation.reply(await cards.answer(conversation.user, located.deployment, diagnosis))

    router.add_command(Command("why", why, "Ask", "my_dag", "what is wrong, the evidence and the fix"))
