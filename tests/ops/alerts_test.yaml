# For `promtool test rules`: each alert is quiet for the first ten minutes, and fires once its fault has lasted.
# The labels are those of a Prometheus that finds the pods of deploy/kubernetes.yaml by their annotations.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: every replica goes away
    interval: 1m
    input_series:
      - {series: 'up{job="kubernetes-pods", instance="a"}', values: 1x10 0x30}
      - {series: 'up{job="kubernetes-pods", instance="another-app"}', values: 1x40}
      - {series: 'dagmedic_database_up{job="kubernetes-pods", instance="a"}', values: 1x10 stale}
    promql_expr_test:
      - &quiet {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="DagmedicDown"}', value: 1}]

  - name: the database goes away
    interval: 1m
    input_series:
      - {series: 'dagmedic_database_up{job="kubernetes-pods", instance="a"}', values: 1x10 0x30}
    promql_expr_test:
      - *quiet
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="DagmedicDatabaseDown"}', value: 1}]}

  - name: replica a has every other fault, and the frozen gauges of replica b hide none
    interval: 1m
    input_series:
      - {series: 'dagmedic_database_up{job="kubernetes-pods", instance="a"}', values: 1x40}
      - {series: 'dagmedic_database_up{job="kubernetes-pods", instance="b"}', values: 0x40}
      - {series: 'dagmedic_poll_lag_seconds{instance="a", deployment="prod"}', values: 30x10 60+60x30}
      - {series: 'dagmedic_poll_lag_seconds{instance="b", deployment="prod"}', values: 30x40}
      - {series: 'dagmedic_outbox_age_seconds{instance="a"}', values: 0x10 60+60x30}
      - {series: 'dagmedic_outbox_age_seconds{instance="b"}', values: 0x40}
      - {series: 'dagmedic_slack_connected{instance="a"}', values: 1x10 0x30}
      - {series: 'dagmedic_slack_connected{instance="b"}', values: 0x40}
      - {series: 'dagmedic_webhook_events_total{webhook="pager", outcome="sent"}', values: 0+1x40}
      - {series: 'dagmedic_webhook_events_total{webhook="pager", outcome="dropped"}', values: 0x20 1x20}
      - {series: 'dagmedic_callbacks_total{status="202"}', values: 0+5x40}
      - {series: 'dagmedic_callbacks_total{status="401"}', values: 0x10 1+1x30}
      - {series: 'dagmedic_diagnosis_seconds_bucket{deployment="prod", le="10"}', values: 0+5x10 50x30}
      - {series: 'dagmedic_diagnosis_seconds_bucket{deployment="prod", le="30"}', values: 0+5x40}
      - {series: 'dagmedic_diagnosis_seconds_bucket{deployment="prod", le="+Inf"}', values: 0+5x40}
    promql_expr_test:
      - *quiet
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="DagmedicSlackDisconnected"}', value: 1}
          - {labels: '{alertname="DagmedicPageDropped"}', value: 1}
          - {labels: '{alertname="DagmedicPollBehind"}', value: 1}
          - {labels: '{alertname="DagmedicOutboxStuck"}', value: 1}
          - {labels: '{alertname="DagmedicCallbacksRefused"}', value: 1}
          - {labels: '{alertname="DagmedicDiagnosisSlow"}', value: 1}
