"""`dagmedic mcp`: the questions as tools for a coding agent."""

from contextlib import AsyncExitStack
from importlib.util import find_spec
from pathlib import Path

from bot.cli.common import ConfigOption, open_questions
from bot.cli.explain import explainer_for
from bot.core.errors import UserError


def mcp(config: ConfigOption = None) -> None:
    """Serve the questions to a coding agent, as read-only MCP tools on standard input and output."""
    import asyncio

    if not find_spec("mcp"):
        raise UserError("This needs the MCP library. Install dagmedic again with its extra: dagmedic[mcp].")
    asyncio.run(_serve(config))


async def _serve(config: Path | None) -> None:
    from bot.mcp.server import Tools, server_of

    explainer = explainer_for(config)
    async with AsyncExitStack() as stack:
        try:
            tools = Tools(explainer, await stack.enter_async_context(open_questions(config)))
        except UserError as error:  # `explain` works all the same, and the agent can pass the reason on
            tools = Tools(explainer, error)
        await server_of(tools).run_stdio_async()
