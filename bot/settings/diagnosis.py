"""`[diagnosis]`: the thresholds at which a wait or a long task is a problem."""

from datetime import timedelta

from pydantic import Field

from bot.settings.fields import Duration, Section


class DiagnosisSettings(Section):
    stalled_after: Duration = timedelta(minutes=15)
    """`why` explains a wait at once, but it alerts only after this long."""
    late_after: Duration = timedelta(minutes=5)
    """How long a scheduled run may be missing."""
    queued_after: Duration = timedelta(minutes=2)
    """How long a worker may take to pick up a task."""
    hung_factor: float = Field(default=3, ge=1)
    """A silent task is hung after its longest recent success times this, plus the margin."""
    hung_margin: Duration = timedelta(minutes=1)
    hung_without_history: Duration = timedelta(hours=6)
    """The same for a task with no recent success."""
    flood_runs: int = Field(default=10, ge=2)
    """Missed runs that make a flood."""
