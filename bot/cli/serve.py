"""`dagmedic serve`."""

import signal
from typing import TYPE_CHECKING

from bot.cli.common import ConfigOption

if TYPE_CHECKING:
    from bot.settings.model import Settings


def serve(config: ConfigOption = None) -> None:
    """Run the bot."""
    import asyncio

    import structlog

    from bot.core.logging import configure_logs
    from bot.core.masking import Masker
    from bot.runbooks import Library
    from bot.settings.load import load_settings
    from bot.settings.review import review

    settings = load_settings(config)
    configure_logs(Masker(settings.mask, settings.secrets()).mask)
    for doubt in review(settings, Library.load(settings.runbooks).causes):
        structlog.get_logger().warning(
            "a setting may not do what it says", key=doubt.key, problem=doubt.message
        )
    asyncio.run(_serve_until_signalled(settings))


async def _serve_until_signalled(settings: "Settings") -> None:
    import asyncio

    from bot.service import serving

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(settings):
        await stop.wait()
