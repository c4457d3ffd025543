"""`dagmedic doctor`."""

import typer

from bot.cli.common import ConfigOption, JsonOption


def doctor(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check the settings, logins, rights and channels, and say how to mend each fault."""
    import asyncio
    from dataclasses import asdict

    from bot.cli.output import print_json, print_message
    from bot.core.blocks import Block, Bullets, Message, Paragraph
    from bot.core.logging import silence_logs
    from bot.core.text import counted, say
    from bot.doctor import check_everything
    from bot.settings.load import load_settings

    silence_logs()
    sections = asyncio.run(check_everything(load_settings(config)))
    faults = sum(check.ok is False for checks in sections.values() for check in checks)
    if as_json:
        checks = [{"section": title, **asdict(check)} for title, each in sections.items() for check in each]
        print_json({"faults": faults, "checks": checks})
    else:
        marks = {True: "✅", False: "❌", None: "➖"}
        blocks: list[Block] = []
        for title, each in sections.items():
            lines = tuple(say("{} {}: {}", marks[check.ok], check.label, check.detail) for check in each)
            blocks += [Paragraph(say("*{}*", title)), Bullets(lines)]
        verdict = f"{counted(faults, 'fault')} to mend." if faults else "Ready to serve."
        print_message(Message(say("*{}*", verdict), tuple(blocks)))
    raise typer.Exit(1 if faults else 0)
