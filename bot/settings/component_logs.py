"""`[deployments.NAME.component_logs]`: where the scheduler's, workers' and DAG processor's logs are."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from bot.settings.fields import CaFile, LocalPaths, Secret, Section, ServerAddress, Token, lowercased

Kind = Literal["files", "opensearch", "loki", "cloudwatch", "cloud-logging"]

PLATFORM_OF_KIND: dict[Kind, str] = {"cloudwatch": "mwaa", "cloud-logging": "composer"}
_LOGIN = ("username", "password", "token", "ca_file")
# The keys that each kind needs, and those that it may have.
_KEYS: dict[Kind, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "files": (("paths",), ()),
    "opensearch": (("url", "index"), ("query", *_LOGIN)),
    "loki": (("url", "query"), ("tenant", *_LOGIN)),
    "cloudwatch": ((), ()),
    "cloud-logging": ((), ("project",)),
}


def _kind(value: Any) -> Any:
    name = re.sub(r"[ _]", "-", lowercased(value)) if isinstance(value, str) else value
    return "opensearch" if name == "elasticsearch" else name


class ComponentLogsSettings(Section):
    kind: Annotated[Kind, BeforeValidator(_kind)]
    paths: LocalPaths = ()
    url: ServerAddress | None = None
    index: str | None = None
    query: str | None = None
    """Picks this Airflow's lines out of the store."""
    tenant: str | None = None
    """For Loki."""
    project: str | None = None
    """For Cloud Logging, if it is not the login's own."""
    username: str | None = None
    password: Secret | None = None
    token: Token | None = None
    ca_file: CaFile | None = None

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        if missing := [key for key in needed if not getattr(self, key)]:
            raise ValueError(f'expected {" and ".join(missing)} with kind = "{self.kind}"')
        if odd := sorted(self.model_fields_set - {"kind", *needed, *optional}):
            raise ValueError(f'expected no {" or ".join(odd)} with kind = "{self.kind}"')
        if bool(self.username) != bool(self.password) or (self.password and self.token):
            raise ValueError("expected either a token, or both a username and a password")
        if self.kind == "loki" and not str(self.query).startswith("{"):
            raise ValueError("""expected a stream selector as the query, such as '{namespace="airflow"}'""")
        return self
