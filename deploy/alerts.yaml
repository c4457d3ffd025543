# Prometheus rules for the bot itself. They read only its own metrics, so the scrape job may have any name.
# Send them somewhere that does not depend on dagmedic, or on the same Slack app.
groups:
  - name: dagmedic
    rules:
      - alert: DagmedicDown
        expr: absent(dagmedic_database_up)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No dagmedic replica answers Prometheus, so Airflow failures may go unreported.

      - alert: DagmedicDatabaseDown
        expr: max(dagmedic_database_up) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: dagmedic cannot reach its database, so it can neither alert nor fix.

      - alert: DagmedicSlackDisconnected
        expr: max(dagmedic_slack_connected) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: dagmedic's socket is down or Slack rejects a token, so commands and buttons are dead. See /readyz.

      - alert: DagmedicPageDropped
        expr: sum by (webhook) (increase(dagmedic_webhook_events_total{outcome="dropped"}[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The webhook {{ $labels.webhook }} did not take an event, and dagmedic has stopped trying.

      # A replica that cannot read the database keeps its last values, so the next two leave it out.
      - alert: DagmedicPollBehind
        expr: min by (deployment) (dagmedic_poll_lag_seconds and on (instance) dagmedic_database_up == 1) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: dagmedic cannot finish a poll of {{ $labels.deployment }}. Run `dagmedic doctor`.

      - alert: DagmedicOutboxStuck
        expr: min(dagmedic_outbox_age_seconds and on (instance) dagmedic_database_up == 1) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages are not reaching Slack. Look for "not delivered yet" in dagmedic's log.

      - alert: DagmedicCallbacksRefused
        expr: sum by (status) (increase(dagmedic_callbacks_total{status!="202"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: dagmedic answers callbacks with {{ $labels.status }}, so alerts wait for the poll.

      - alert: DagmedicDiagnosisSlow
        expr: >-
          histogram_quantile(0.9, sum by (deployment, le) (rate(dagmedic_diagnosis_seconds_bucket[15m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One diagnosis in ten on {{ $labels.deployment }} takes over 10 s.
