"""`[alerts]`: when and where to alert."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from bot.core.severity import Severity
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
    any_matches,
    lowercased,
    matches_any,
)
from bot.settings.time_intervals import WEEK, TimeInterval, TimeOfDay, Weekdays

_CHAT_ID = re.compile(
    r"<.*>|[UWS][A-Z0-9_]+|(?i:[uws](?=.*\d)[a-z0-9]{8,})"
    r"|@(?:[UWS](?=.*\d)[A-Z0-9_]{8,}|(?i:[uws]\d[a-z0-9]{7,}))"  # stricter: @SRE and @support24 are handles
)


def _listed(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _one_dag(dag_id: str) -> str:
    if not re.fullmatch(r"[\w.-]+", dag_id):
        raise ValueError(
            f"expected the id of one DAG, not {dag_id!r}. For several, use `dags` or `tags`, "
            "and name a deployment in `deployments`"
        )
    return dag_id


def _mention(text: str) -> str:
    """An id, `here`, `channel`, or `@handle`, which is looked up when it is posted."""
    if (name := text.strip("<!@>").lower()) in ("here", "channel"):
        return name
    with suppress(ValidationError):
        if _CHAT_ID.fullmatch(text):
            return TypeAdapter[tuple[str, ...]](ChatIds).validate_python([text])[0]
    if name != "everyone" and re.fullmatch(r"@?[\w.-]+", text):
        return f"@{name}"
    raise ValueError(
        f'expected "here", "channel", a handle such as "@on-call", or an id such as U012AB3CD, not {text!r}'
    )


def _one_or_more_tables(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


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


Period = Annotated[Duration, AfterValidator(_at_least_a_second)]
SecretAddress = Annotated[Secret, AfterValidator(_secret_address)]
Severities = Annotated[tuple[Annotated[Severity, BeforeValidator(lowercased)], ...], BeforeValidator(_listed)]
Mentions = Annotated[tuple[Annotated[str, AfterValidator(_mention)], ...], BeforeValidator(_listed)]
IntervalName = Annotated[str, BeforeValidator(lowercased), Field(pattern=r"^[\w.-]+$")]
IntervalNames = Annotated[tuple[IntervalName, ...], BeforeValidator(_listed)]
Intervals = Annotated[tuple[TimeInterval, ...], BeforeValidator(_one_or_more_tables)]

INTERVAL_KEYS = ("during", "outside", "quiet_during", "quiet_outside")


class Match(Section):
    """Every list that is given must have an entry that matches. Quiet hours only hold back what does."""

    deployments: IdPatterns = ()
    dags: IdPatterns = ()
    tags: Patterns = ()
    owners: Patterns = ()
    tasks: IdPatterns = ()
    causes: IdPatterns = ()
    severities: Severities = ()
    """`critical`, `warning` or `info`."""
    during: IntervalNames = ()
    """Matches only in these time intervals."""
    outside: IntervalNames = ()
    quiet_during: IntervalNames = ()
    """Holds alerts until these intervals end, for 31 days at most."""
    quiet_outside: IntervalNames = ()


class Route(Match):
    channel: ChannelName | None = None
    mention: Mentions = ()
    """A `@handle`, an id, `here` or `channel`."""
    mode: Mode = "alert"
    """`alert`, `digest` or `off`."""
    log_text: bool | None = None
    """By default, yes unless the channel may be shared with outsiders."""
    carry_on: bool = Field(default=False, alias="continue")
    """Later routes apply too."""


class Webhook(Match):
    url: SecretAddress
    token: Secret | None = None
    """Sent as a bearer token."""
    pagerduty_key: Secret | None = None
    """Sends PagerDuty's Events API v2."""
    severities: Severities = ("critical",)
    unacknowledged_for: Period | None = None
    """Waits this long for an acknowledgement."""


class Deadline(Section):
    dag: Annotated[str, AfterValidator(_one_dag)] | None = None
    """One DAG's id, in place of patterns."""
    dags: IdPatterns = ()
    tags: Patterns = ()
    owners: Patterns = ()
    deployments: IdPatterns = ()
    by: TimeOfDay | None = None
    """A time of day."""
    within: Period | None = None
    """How long after it falls due each run must have succeeded."""
    timezone: ZoneName | None = None
    days: Weekdays = WEEK

    @model_validator(mode="after")
    def _says_which_and_when(self) -> Self:
        if bool(self.dag) == bool(self.dags or self.tags or self.owners):
            raise ValueError("give either `dag`, or some of `dags`, `tags` and `owners`")
        if (self.by is None) == (self.within is None):
            raise ValueError('give either `by`, such as "07:30", or `within`, such as "20m"')
        return self

    def covers(self, dag_id: str, tags: Sequence[str], owners: Sequence[str]) -> bool:
        if self.dag:
            return self.dag == dag_id
        pairs = ((self.dags, [dag_id]), (self.tags, tags), (self.owners, owners))
        return all(not patterns or any_matches(values, patterns) for patterns, values in pairs)


class AlertSettings(Section):
    timezone: ZoneName = "UTC"
    """For deadlines, intervals and the digest."""
    routes: tuple[Route, ...] = ()
    webhooks: dict[str, Webhook] = Field(default_factory=dict)
    deadlines: tuple[Deadline, ...] = ()
    time_intervals: dict[IntervalName, Intervals] = Field(default_factory=dict)
    critical_dags: IdPatterns = ()
    critical_tags: Patterns = ()
    critical_owners: Patterns = ()
    latest_run_is_enough: IdPatterns = ()
    """DAGs whose failed runs are never owed."""
    group_within: Period = timedelta(hours=1)
    """Failures on one host, table or the like within this time are one incident."""
    reopen_within: Period = timedelta(hours=1)
    """Trouble that returns within this time reopens its thread."""
    remind_after: Period = timedelta(minutes=30)
    """The reminder of a critical alert."""
    look_after: Period = timedelta(minutes=5)
    """How long a run is active before it gets a closer look."""
    look_budget: Annotated[int, Field(ge=1)] = 120
    """Requests a minute for those looks."""
    down_after: Period = timedelta(minutes=1)
    """How long Airflow or a component may be down."""
    sweep_every: Period = timedelta(minutes=1)
    """How often the next 500 DAGs are read."""
    digest_at: TimeOfDay | None = None
    """Without it, only `digest` routes get one, at 09:00."""
    heartbeat_url: SecretAddress | None = None
    """Gets a GET every minute."""

    @model_validator(mode="after")
    def _intervals_exist(self) -> Self:
        for rule in (*self.routes, *self.webhooks.values()):
            for name in (name for key in INTERVAL_KEYS for name in getattr(rule, key)):
                if name not in self.time_intervals:
                    raise ValueError(
                        f"there is no time interval {name!r}. Add [alerts.time_intervals.{name}]"
                    )
        return self

    def is_critical(self, dag_id: str | None, tags: Sequence[str], owners: Sequence[str]) -> bool:
        is_named = bool(dag_id and matches_any(dag_id, self.critical_dags))
        return is_named or any_matches(tags, self.critical_tags) or any_matches(owners, self.critical_owners)
