"""`help`: every command, by example."""

from typing import get_args

from bot.chat.router import Command, Router, Topic
from bot.core.blocks import Block, Bullets, Message, Note, Paragraph
from bot.core.ports import Conversation
from bot.core.text import say


def help_command(router: Router, slash_command: str) -> Command:
    async def show_help(conversation: Conversation) -> None:
        blocks: list[Block] = []
        for topic in get_args(Topic):
            lines = tuple(
                say("`{}` {}", f"{slash_command} {each.name} {each.example}".strip(), each.purpose)
                for each in router.commands.values()
                if each.topic == topic and each.name != "help"
            )
            blocks += [Paragraph(say("*{}*", topic)), Bullets(lines)] if lines else []
        hints = say(
            "For `my_dag` you can paste a link from Airflow, or write `prod/my_dag` to name a deployment. "
            "Answers are private until you share them, and every fix asks before it changes anything. "
            "Sentences work too. In a thread, mention me in place of `{}`: "
            "I take the thread's DAG unless you name another.",
            slash_command,
        )
        headline = say("*I explain why an Airflow DAG is failing or stuck, and help to fix it.*")
        await conversation.reply(Message(headline, (*blocks, Note(hints))))

    return Command("help", show_help, "Ask", "", "these examples")
