"""`[reports]`: the names by which people ask for their data."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from bot.settings.fields import Section, Texts

MOST_SOURCES = 8

_FILLERS = frozenset({"the", "my", "our", "for", "of"})

Sources = Annotated[Texts, Field(min_length=1, max_length=MOST_SOURCES)]


def alias_key(name: str) -> str:
    """The same for "the Revenue dashboard?" and "revenue_dashboard"."""
    return " ".join(word for word in re.findall(r"[^\W_]+", name.casefold()) if word not in _FILLERS)


class ReportSettings(Section):
    aliases: dict[Annotated[str, StringConstraints(max_length=100)], Sources] = Field(default_factory=dict)
    """Names for `eta`, each with up to 8 DAGs or assets."""

    @field_validator("aliases")
    @classmethod
    def _are_distinct(cls, aliases: dict[str, Sources]) -> dict[str, Sources]:
        seen: dict[str, str] = {}
        for alias, sources in aliases.items():
            if not alias_key(alias) or not all(sources):
                raise ValueError(
                    f'expected a name and a DAG or asset, such as "sales" = "load_sales", not {alias!r}'
                )
            if (first := seen.setdefault(alias_key(alias), alias)) != alias:
                raise ValueError(f"{first!r} and {alias!r} are the same name; keep one")
        return aliases

    def alias_for(self, name: str) -> str | None:
        return next((alias for alias in self.aliases if alias_key(alias) == alias_key(name)), None)
