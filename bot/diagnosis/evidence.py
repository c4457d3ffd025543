"""What a rule is given: the answers read so far, the runbooks and the settings."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.diagnosis.causes import Cause, Causes
from bot.evidence.answers import Answers
from bot.evidence.query import Answer, Query, Unreadable
from bot.settings.deployments import Limits
from bot.settings.diagnosis import DiagnosisSettings


@dataclass(frozen=True, kw_only=True)
class RuleConfig:
    """What rules know without asking Airflow."""

    causes: Causes
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    settings: DiagnosisSettings = DiagnosisSettings()  # noqa: RUF009 - frozen
    finds_changes: bool = True  # off where many DAGs share one budget of requests
    # Whether a DAG, given by its id and tags, may be suggested to the person who asks.
    may_read: Callable[[str | None, tuple[str, ...]], bool] = lambda _dag_id, _tags: True
    sources: frozenset[str] = frozenset()  # the optional sources that are set up


@dataclass(frozen=True)
class Evidence(Answers):
    rule_config: RuleConfig

    @property
    def settings(self) -> DiagnosisSettings:
        return self.rule_config.settings

    def cause(self, cause_id: str) -> Cause:
        return self.rule_config.causes.get(cause_id)

    def optional(self, query: Query[Answer], *, would_settle: bool) -> Answer | None:
        """Asks an optional source. One that is not set up costs no wave, and is named if it would help."""
        if query.source in self.rule_config.sources:
            return self.get(query)
        if would_settle and (gap := query.not_checked()):
            self.skip(f"{gap.what} ({query.source} is not set up), so {gap.cost}")
        return None

    @property
    def awaits_a_source(self) -> bool:
        """Whether an optional source was slow, down or over its budget, so that asking again may say more."""
        return any(
            isinstance(answer, Unreadable) and answer.reason == "failed"
            for query, answer in self.answers.items()
            if query.source in self.rule_config.sources
        )
