"""How much an alert matters. Apart from the settings, which `explain` would otherwise have to import."""

from typing import Literal

Severity = Literal["critical", "warning", "info"]
