"""`[deployments.NAME]`: how to reach one Airflow."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
)

from bot.settings.component_logs import PLATFORM_OF_KIND, ComponentLogsSettings
from bot.settings.fields import (
    CaFile,
    Duration,
    ExistingFile,
    Secret,
    Section,
    ServerAddress,
    Token,
    lowercased,
    parse_duration,
)

Mode = Annotated[Literal["alert", "digest", "off"], BeforeValidator(lowercased)]
Platform = Literal["self-hosted", "composer", "mwaa", "astro"]

_HOSTS_OF: dict[Platform, str] = {
    "composer": r".+\.composer\.(googleusercontent|cloud\.google)\.com",
    "mwaa": r".+\.airflow\.([\w-]+\.)?(amazonaws\.com(\.cn)?|on\.aws)",
    "astro": r".+\.astronomer\.run",
}
_PLATFORM_OF_KEY = {
    "google_key_file": "composer",
    "mwaa_environment": "mwaa",
    "aws_region": "mwaa",
    "aws_profile": "mwaa",
}


def _namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name.lower()):
        raise ValueError("expected the name of one namespace: letters, digits and hyphens")
    return name.lower()


def _not_zero(length: Any) -> Any:
    if not length:
        raise ValueError("expected a duration longer than zero")
    return length


_Wait = Annotated[Duration, AfterValidator(_not_zero)]


class Limits(Section):
    """Airflow's own settings, which its API does not reveal. Unset ones are assumed to be the default."""

    heartbeat_timeout: Duration | None = None
    dagbag_import_timeout: Duration | None = None
    dag_file_processor_timeout: Duration | None = None
    min_file_process_interval: Duration | None = None
    parallelism: Annotated[int, Field(ge=1)] | None = None


class KubernetesSettings(Section):
    """Where Airflow's pods run. Without `kubeconfig`, the bot uses its own pod's service account."""

    namespace: Annotated[str, AfterValidator(_namespace)]
    kubeconfig: ExistingFile | None = None


class DeploymentSettings(Section):
    # Each key is validated against those declared above it, so that an error names the key to change.
    url: ServerAddress
    """Airflow's address."""
    public_url: ServerAddress | None = None
    """The address for links."""
    platform: Platform = Field(default="self-hosted", validate_default=True)
    """`self-hosted`, `composer`, `mwaa` or `astro`. The address usually shows it."""
    username: str | None = None
    password: Secret | None = Field(default=None, validate_default=True)
    token: Token | None = Field(default=None, validate_default=True)
    """In place of a username and password."""
    google_key_file: ExistingFile | None = None
    """For Composer."""
    mwaa_environment: str | None = Field(default=None, validate_default=True)
    """For MWAA."""
    aws_region: str | None = None
    aws_profile: str | None = None
    ca_file: CaFile | None = None
    """A private CA's certificates."""
    timeout: _Wait = parse_duration("10s")
    """How long Airflow may be silent."""
    concurrency: Annotated[int, Field(ge=1, le=32)] = 6
    """Reads at a time."""
    log_megabytes: Annotated[float, Field(gt=0, le=10_000)] = 64
    """Where reading one log stops."""
    log_timeout: _Wait = parse_duration("30s")
    mode: Mode = "alert"
    """`alert`, `digest` or `off`."""
    limits: Limits = Limits()
    kubernetes: KubernetesSettings | None = None
    component_logs: ComponentLogsSettings | None = None

    @field_validator("platform", mode="before")
    @classmethod
    def _platform_of_the_address(cls, platform: Any, info: ValidationInfo) -> Any:
        host = urlsplit(info.data.get("url", "")).hostname or ""
        hosted = [name for name, pattern in _HOSTS_OF.items() if re.fullmatch(pattern, host)]
        return hosted[0] if hosted and lowercased(platform) == "self-hosted" else lowercased(platform)

    @field_validator("password")
    @classmethod
    def _goes_with_a_username(cls, password: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        platform = info.data.get("platform", "self-hosted")
        if password and platform != "self-hosted":
            raise ValueError(f"{platform} takes no password; remove it and the username")
        if info.data.get("username") and not password:
            raise ValueError("expected a password to go with the username")
        if password and not info.data.get("username"):
            raise ValueError("expected a username to go with this password")
        return password

    @field_validator("token")
    @classmethod
    def _is_the_only_login(cls, token: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if token and info.data.get("password"):
            raise ValueError("expected either a token or a username and password, not both")
        if not token and info.data.get("platform") == "astro":
            raise ValueError("expected an Astro API token")
        return token

    @field_validator(*_PLATFORM_OF_KEY)
    @classmethod
    def _suits_the_platform(cls, value: Any, info: ValidationInfo) -> Any:
        if not {"platform", "token"} <= info.data.keys():
            return value  # one of them is wrong, and has its own error
        platform = _PLATFORM_OF_KEY[str(info.field_name)]
        is_used = info.data["platform"] == platform and not info.data["token"]
        if value and not is_used:
            raise ValueError(f'expected only with platform = "{platform}" and no token')
        if not value and is_used and info.field_name == "mwaa_environment":
            raise ValueError("expected the name of the MWAA environment")
        return value

    @field_validator("component_logs")
    @classmethod
    def _has_the_clouds_login(
        cls, logs: ComponentLogsSettings | None, info: ValidationInfo
    ) -> ComponentLogsSettings | None:
        platform = logs and PLATFORM_OF_KIND.get(logs.kind)
        if logs and platform and (info.data.get("platform", platform) != platform or info.data.get("token")):
            raise ValueError(f'expected kind = "{logs.kind}" only with platform = "{platform}" and no token')
        return logs
