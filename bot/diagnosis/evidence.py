"""What a rule is given: the answers read so far, the runbooks and the settings."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.diagnosis.causes import Cause, Causes
from bot.evidence.answers import Answers
from bot.settings.deployments import Limits
from bot.settings.diagnosis import DiagnosisSettings


@dataclass(frozen=True, kw_only=True)
class RuleConfig:
    """What rules know without asking Airflow."""

    causes: Causes
    limits: Limits = Limits()  # noqa: RUF009 - frozen
    settings: DiagnosisSettings = DiagnosisSettings()  # noqa: RUF009 - frozen
    # Whether a DAG, given by its id and tags, may be suggested to the person who asks.
    may_read: Callable[[str | None, tuple[str, ...]], bool] = lambda _dag_id, _tags: True


@dataclass(frozen=True)
class Evidence(Answers):
    rule_config: RuleConfig

    @property
    def settings(self) -> DiagnosisSettings:
        return self.rule_config.settings

    def cause(self, cause_id: str) -> Cause:
        return self.rule_config.causes.get(cause_id)
