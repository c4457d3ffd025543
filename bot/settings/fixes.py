"""`[fixes]`: who may change what."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bot.settings.fields import ChatIds, Duration, IdPatterns, Patterns, Section, any_matches, matches_any
from bot.settings.fix_ids import FixId


def _hyphenated(value: Any) -> Any:
    return "-".join(value.lower().replace("_", " ").split()) if isinstance(value, str) else value


def _comma_separated(value: Any) -> Any:
    return [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value


FixIds = Annotated[
    tuple[Annotated[FixId, BeforeValidator(_hyphenated)], ...], BeforeValidator(_comma_separated)
]
NewTaskPolicy = Annotated[Literal["expect", "mark-success", "fail"], BeforeValidator(_hyphenated)]


class Scope(Section):
    """Every list that is given must match. Within a list, one match is enough."""

    deployments: IdPatterns = ()
    dags: IdPatterns = ()
    tags: Patterns = ()

    def covers_deployment(self, deployment: str) -> bool:
        return not self.deployments or matches_any(deployment, self.deployments)

    def covers(self, deployment: str, dag_id: str | None, tags: tuple[str, ...]) -> bool:
        """What belongs to no DAG, such as a pool, is covered only by a scope that names no DAGs or tags."""
        return (
            self.covers_deployment(deployment)
            and (not self.dags or (dag_id is not None and matches_any(dag_id, self.dags)))
            and (not self.tags or any_matches(tags, self.tags))
        )


class Readers(Scope):
    who: Annotated[ChatIds, Field(min_length=1)]
    """Ids of users and groups."""


class Grant(Readers):
    fixes: FixIds = ()
    """By default, all."""
    only: bool = False
    """Shuts out everyone else, operators too."""


class NeverRetry(Scope):
    tasks: IdPatterns = ("*",)
    reason: Annotated[str, Field(min_length=1, max_length=300)]


class BackfillSettings(Section):
    runs_at_once: Annotated[int, Field(ge=1, le=50)] = 4
    stop_after_failures: Annotated[int, Field(ge=1, le=1000)] = 3
    """In a row."""
    new_task_failures: NewTaskPolicy = "expect"
    """When a task that is newer than the date fails: `expect` lists it, `mark-success` also marks
    it, `fail` counts it."""


class RetryLaterSettings(Section):
    give_up_after: Annotated[Duration, Field(ge=timedelta(minutes=1), le=timedelta(days=7))] = timedelta(
        hours=6
    )
    """The waits between tries are spread over this time."""
    tries: Annotated[int, Field(ge=1, le=10)] = 6


class FixSettings(Section):
    read_only: bool = False
    """Switches every fix off."""
    off: FixIds = ()
    """Fixes to switch off."""
    confirm_within: Annotated[Duration, Field(ge=timedelta(seconds=10))] = timedelta(minutes=10)
    """How long a preview holds."""
    bulk_runs_at_once: Annotated[int, Field(ge=1, le=50)] = 5
    allow: tuple[Grant, ...] = ()
    readers: tuple[Readers, ...] = ()
    never_retry: tuple[NeverRetry, ...] = ()
    backfill: BackfillSettings = BackfillSettings()
    retry_later: RetryLaterSettings = RetryLaterSettings()
