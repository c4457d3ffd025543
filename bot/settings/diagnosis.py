"""`[diagnosis]`: the thresholds at which a wait or a long task is a problem."""

from datetime import timedelta

from pydantic import Field

from bot.settings.fields import Duration, Section


class DiagnosisSettings(Section):
    # `why` explains any wait at once; it is worth an alert only after this long.
    stalled_after: Duration = timedelta(minutes=15)
    # How long past its time a scheduled run may be missing.
    late_after: Duration = timedelta(minutes=5)
    # How long a worker may take to pick up a queued task.
    queued_after: Duration = timedelta(minutes=2)
    # A silent task is hung after `hung_factor` times its longest recent success, plus `hung_margin`.
    hung_factor: float = Field(default=3, ge=1)
    hung_margin: Duration = timedelta(minutes=1)
    # The same for a task that has not succeeded lately, so that its usual time is not known.
    hung_without_history: Duration = timedelta(hours=6)
    # This many missed runs count as a catch-up flood.
    flood_runs: int = Field(default=10, ge=2)
