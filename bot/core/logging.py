"""The bot's own log: one masked line per event, as JSON unless stderr is a terminal."""

import logging
import sys
from collections.abc import Callable

import structlog
from structlog.typing import EventDict, Processor


def configure_logs(mask: Callable[[str], str], *, verbose: bool = True) -> None:
    def masked(_logger: object, _level: str, event: EventDict) -> EventDict:
        return {
            key: value if isinstance(value, int | float) else mask(str(value)) for key, value in event.items()
        }

    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=context,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, masked, renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("bot").setLevel(logging.INFO if verbose else logging.WARNING)
    # It warns of every tick that overlaps the one before, which is expected here.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    # Bolt finds SLACK_BOT_TOKEN by itself, and then warns that it was also given a client.
    logging.getLogger("slack_bolt").addFilter(lambda record: "`token` will be unused" not in str(record.msg))
    _send_to_logging(context)


def silence_logs() -> None:
    """For commands whose only output is their answer."""
    logging.disable()
    _send_to_logging([])


def _send_to_logging(context: list[Processor]) -> None:
    structlog.configure(
        processors=[*context, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
