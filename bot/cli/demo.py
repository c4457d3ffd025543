"""`dagmedic demo`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from bot.core.errors import UserError


def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The chat page's port. 0 finds a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the chat page when it is ready.")] = True,
) -> None:
    """Try everything on this machine, with a real Airflow and no accounts."""
    import asyncio
    import socket
    import webbrowser

    from bot import plugin
    from bot.core.logging import configure_logs
    from bot.core.masking import Masker
    from bot.demo.airflow import LocalAirflow
    from bot.demo.airflow.stage import Stage
    from bot.demo.scenes import Incidents
    from bot.demo.show import BotAddress, show

    def progress(step: str) -> None:
        print(f"… {step}", flush=True)

    def on_ready(url: str) -> None:
        print(f"\nReady. Open {url}\nCtrl-C stops everything and removes its files.", flush=True)
        if browser:
            webbrowser.open(url)

    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use. Leave out --port, and a free one is found.") from None
    configure_logs(Masker().mask, verbose=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs deaf to it
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    address = BotAddress()
    plugins = {plugin.FILE_NAME: plugin.source()}
    with (
        suppress(KeyboardInterrupt),
        LocalAirflow(plugins=plugins, environment=address.for_airflow(), progress=progress) as airflow,
        Incidents(Stage(airflow.api, airflow.dags_folder)) as incidents,
    ):
        progress("Starting the bot and the chat page")
        asyncio.run(show(airflow, incidents, address, port, on_ready, progress))
    print("Stopped.")
