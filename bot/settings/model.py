"""The top-level settings model."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    StringConstraints,
    field_validator,
)

from bot.settings.alerts import AlertSettings
from bot.settings.deployments import DeploymentSettings
from bot.settings.diagnosis import DiagnosisSettings
from bot.settings.fields import (
    ChannelName,
    ChatIds,
    LocalPath,
    Masks,
    Secret,
    Section,
    WebAddress,
    lowercased,
    matches_any,
)
from bot.settings.fixes import FixSettings
from bot.settings.reports import ReportSettings

DEFAULT_DEPLOYMENT = "default"


class Address(NamedTuple):
    host: str
    port: int


def _address(value: Any) -> Any:
    host, _, port = str(value).strip().removeprefix("http://").rstrip("/").rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError('expected host:port, such as "127.0.0.1:3000"')
    return Address(host.strip("[]") or "127.0.0.1", int(port))


def _database_url(url: SecretStr) -> SecretStr:
    scheme, rest = urlsplit(url.get_secret_value()).scheme, url.get_secret_value().partition("://")[2]
    in_a_file = scheme.startswith("sqlite") and rest.startswith("/") and rest not in ("/", "/:memory:")
    if not (in_a_file or (scheme.startswith("postgres") and rest)):
        raise ValueError("expected sqlite:///path/to/file.db or postgresql://user:password@host/database")
    return url


def _command(name: str) -> str:
    if len(name.lstrip("/").split()) != 1:
        raise ValueError('expected one word, such as "/airflow"')
    return "/" + name.lstrip("/").lower()


def _default_database_url() -> SecretStr:
    return SecretStr(f"sqlite:///{user_data_path('dagmedic') / 'dagmedic.db'}")


class SlackSettings(Section):
    bot_token: Secret | None = None
    """The app's bot token."""
    app_token: Secret | None = None
    """For Socket Mode."""
    signing_secret: Secret | None = None
    """For HTTP."""
    api_url: WebAddress = "https://slack.com/api/"
    """For GovSlack or a stand-in."""
    command: Annotated[str, AfterValidator(_command)] = "/airflow"
    """The slash command."""


class Settings(Section):
    deployments: dict[Annotated[str, StringConstraints(pattern=r"^[\w.-]{1,40}$")], DeploymentSettings] = (
        Field(default_factory=dict)
    )
    slack: SlackSettings = SlackSettings()
    channel: ChannelName | None = None
    """Where alerts go when no route matches: a name, id or link."""
    operators: ChatIds = ()
    """Ids of the users and groups that may apply fixes."""
    callback_token: Secret | None = None
    """Switches callbacks on."""
    listen: Annotated[Address, BeforeValidator(_address)] = Address("127.0.0.1", 3000)
    """The address of the HTTP routes."""
    database_url: Annotated[Secret, AfterValidator(_database_url)] = Field(
        default_factory=_default_database_url
    )
    """`sqlite:///…` or `postgresql://…`. By default a file in your data folder."""
    poll_seconds: Annotated[float, Field(ge=0, le=86400)] = 30
    """0 leaves only callbacks and commands."""
    keep_days: Annotated[int, Field(ge=1, le=36500)] = 90
    """How long incidents, the audit and old buttons are kept."""
    excerpts: Annotated[Literal["masked", "exception-type", "none"], BeforeValidator(lowercased)] = "masked"
    """Log and source text to show and store: `masked`, `exception-type` or `none`."""
    mask: Masks = ()
    """RE2 patterns to mask, in single quotes. With groups, only those are masked."""
    runbooks: LocalPath | None = None
    """The folder of your own runbooks."""
    diagnosis: DiagnosisSettings = DiagnosisSettings()
    alerts: AlertSettings = AlertSettings()
    fixes: FixSettings = FixSettings()
    reports: ReportSettings = ReportSettings()

    @field_validator("deployments")
    @classmethod
    def _names_differ(cls, deployments: dict[str, DeploymentSettings]) -> dict[str, DeploymentSettings]:
        if len({name.lower() for name in deployments}) < len(deployments):
            raise ValueError("two names differ only in letter case")
        return deployments

    def deployments_among(self, patterns: tuple[str, ...]) -> list[str]:
        """The deployments that a rule applies to: all of them if it names none."""
        return [name for name in self.deployments if not patterns or matches_any(name, patterns)]

    def secrets(self) -> tuple[str, ...]:
        in_database_url = urlsplit(self.database_url.get_secret_value()).password
        return (*_secrets_in(self), *([unquote(in_database_url)] if in_database_url else []))


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for part in dict(value).values():
            yield from _secrets_in(part)
    elif isinstance(value, tuple):
        for part in value:
            yield from _secrets_in(part)
