"""The few settings that apply to commands that need no Airflow."""

import os
from dataclasses import dataclass
from pathlib import Path

from bot.diagnosis.findings import Excerpts

_VARIABLES = ("DAGMEDIC_CONFIG", "DAGMEDIC_EXCERPTS", "DAGMEDIC_RUNBOOKS")


@dataclass(frozen=True)
class TeamSettings:
    runbooks: Path | None = None
    mask: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    excerpts: Excerpts = "masked"


def team_choices(config: Path | None) -> TeamSettings:
    """Importing the settings takes longer than reading a log, so it is skipped when there are none."""
    if not (config or any(map(os.environ.get, _VARIABLES)) or Path("dagmedic.toml").exists()):
        return TeamSettings()
    from bot.settings.load import load_settings

    settings = load_settings(config)
    return TeamSettings(settings.runbooks, tuple(settings.mask), settings.secrets(), settings.excerpts)
