"""`[alerts]`: when and where to alert."""

import re
from datetime import time, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, TypeAdapter, ValidationError

from bot.settings.deployments import Mode
from bot.settings.fields import (
    ChannelName,
    ChatIds,
    Duration,
    IdPatterns,
    Patterns,
    Secret,
    Section,
    WebAddress,
    ZoneName,
    lowercased,
)

Severity = Literal["critical", "warning", "info"]

WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?:[:.](\d\d))?(?::00)?\s*(?:([ap])\.?m\.?)?")


def _listed(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _time_of_day(value: Any) -> Any:
    if isinstance(value, time):
        return value
    found = _TIME_OF_DAY.fullmatch(str(value).strip().lower())
    if found and (found[2] or found[3]):
        hour, minute = int(found[1]), int(found[2] or 0)
        if minute < 60 and (1 <= hour <= 12 if found[3] else hour < 24):
            return time(hour % 12 + 12 * (found[3] == "p") if found[3] else hour, minute)
    raise ValueError('expected a time of day such as "07:30"')


def _weekday(name: str) -> str:
    for day in WEEK:
        if len(name) >= 3 and day.startswith(name.lower()):
            return day
    raise ValueError(f'expected a day such as "mon", not {name!r}')


def _one_dag(dag_id: str) -> str:
    if not re.fullmatch(r"[\w.-]+", dag_id):
        raise ValueError(
            f"expected the id of one DAG, not {dag_id!r}. Give each DAG a deadline of its own, "
            "and name its deployment in `deployments`"
        )
    return dag_id


def _mention(text: str) -> str:
    if (everyone := text.strip("<!@>").lower()) in ("here", "channel"):
        return everyone
    try:
        (chat_id,) = TypeAdapter[tuple[str, ...]](ChatIds).validate_python([text])
    except ValidationError:
        raise ValueError(
            f'expected "here", "channel", or a Slack user or user-group id such as U012AB3CD, not {text!r}'
        ) from None
    return chat_id


def _secret_address(url: SecretStr) -> SecretStr:
    try:
        TypeAdapter(WebAddress).validate_python(url.get_secret_value())
    except ValidationError:
        raise ValueError("expected an address that starts with http:// or https://") from None
    return url


def _at_least_a_second(length: timedelta) -> timedelta:
    if length < timedelta(seconds=1):
        raise ValueError('expected at least "1s"')
    return length


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Period = Annotated[Duration, AfterValidator(_at_least_a_second)]
SecretAddress = Annotated[Secret, AfterValidator(_secret_address)]
Severities = Annotated[tuple[Annotated[Severity, BeforeValidator(lowercased)], ...], BeforeValidator(_listed)]
Mentions = Annotated[tuple[Annotated[str, AfterValidator(_mention)], ...], BeforeValidator(_listed)]
Weekdays = Annotated[tuple[Annotated[str, AfterValidator(_weekday)], ...], BeforeValidator(_listed)]


class Match(Section):
    """Every list that is given must have an entry that matches."""

    deployments: IdPatterns = ()
    dags: IdPatterns = ()
    tags: Patterns = ()
    owners: Patterns = ()
    causes: IdPatterns = ()
    severities: Severities = ()


class Route(Match):
    channel: ChannelName | None = None
    mention: Mentions = ()
    mode: Mode = "alert"
    log_text: bool | None = None  # unset: yes, unless the channel is shared with another organisation
    carry_on: bool = Field(default=False, alias="continue")


class Webhook(Match):
    url: SecretAddress
    token: Secret | None = None
    pagerduty_key: Secret | None = None
    severities: Severities = ("critical",)


class Deadline(Section):
    dag: Annotated[str, AfterValidator(_one_dag)]
    by: TimeOfDay
    timezone: ZoneName | None = None
    days: Weekdays = WEEK
    deployments: IdPatterns = ()


class AlertSettings(Section):
    timezone: ZoneName = "UTC"
    routes: tuple[Route, ...] = ()
    webhooks: dict[str, Webhook] = Field(default_factory=dict)
    deadlines: tuple[Deadline, ...] = ()
    critical_dags: IdPatterns = ()
    latest_run_is_enough: IdPatterns = ()
    group_within: Period = timedelta(hours=1)
    reopen_within: Period = timedelta(hours=1)
    remind_after: Period = timedelta(minutes=30)
    look_after: Period = timedelta(minutes=5)
    look_budget: Annotated[int, Field(ge=1)] = 120  # requests a minute
    down_after: Period = timedelta(minutes=1)
    sweep_every: Period = timedelta(minutes=1)
    digest_at: TimeOfDay | None = None
    heartbeat_url: SecretAddress | None = None
