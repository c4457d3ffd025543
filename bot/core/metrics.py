"""The Prometheus metrics. docs/settings.md is generated from their descriptions."""

from prometheus_client import Counter, Gauge, Histogram

diagnosis_seconds = Histogram(
    "dagmedic_diagnosis_seconds",
    "Time to gather evidence and apply the rules.",
    ["deployment"],
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)
answers = Counter("dagmedic_answers", "Answers to `why`, by the cause named.", ["cause"])
fixes = Counter("dagmedic_fixes", "Fixes that ended, by remedy and outcome.", ["remedy", "outcome"])
requests = Counter("dagmedic_chat_requests", "Commands, clicks and forms handled.", ["outcome"])
callbacks = Counter("dagmedic_callbacks", "Callbacks from Airflow, by HTTP status.", ["status"])
slack_errors = Counter("dagmedic_slack_errors", "Slack calls that failed, by kind of failure.", ["kind"])
slack_connected = Gauge("dagmedic_slack_connected", "0 while the socket is down or a token is rejected.")
webhook_events = Counter("dagmedic_webhook_events", "Calls to webhooks, by outcome.", ["webhook", "outcome"])
poll_lag = Gauge("dagmedic_poll_lag_seconds", "Time since the last complete poll.", ["deployment"])
outbox_age = Gauge("dagmedic_outbox_age_seconds", "How long the oldest undelivered message has waited.")
database_up = Gauge("dagmedic_database_up", "1 when the database answered this scrape, else 0.")
