rule_files: [alerts.yaml]
evaluation_interval: 1m
group_eval_order: [payonce-baselines, payonce]
tests:
  - name: one unknown rate is an incident at a calm provider, and usual at a rough one
    interval: 1m
    input_series:
      - {series: 'payonce_events_total{tenant="t", provider="calm", event="unknown"}', values: 0+0x120 2+2x30}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="calm", step="send"}', values: 0+100x151}
      - {series: 'payonce_events_total{tenant="t", provider="rough", event="unknown"}', values: 0+2x151}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="rough", step="send"}', values: 0+100x151}
      - {series: 'payonce_events_total{tenant="t", provider="worse", event="unknown"}', values: 0+2x120 250+10x30}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="worse", step="send"}', values: 0+100x151}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 145m
        exp_samples:
          - {labels: '{alertname="PayonceUnknownRateRaised", provider="calm"}', value: 1}
          - {labels: '{alertname="PayonceUnknownRateRaised", provider="worse"}', value: 1}

  - name: a new deployment has a baseline, and a few unknowns page nobody
    interval: 1m
    input_series:
      - {series: 'payonce_events_total{tenant="t", provider="new", event="unknown"}', values: 0+2x30}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="new", step="send"}', values: 0+100x30}
      - {series: 'payonce_events_total{tenant="t", provider="quiet", event="unknown"}', values: 0x15 2x15}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="quiet", step="send"}', values: 0x15 2x15}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PayonceUnknownRateRaised", provider="new"}', value: 1}

  - name: a pending backlog raises no alert about unknowns, and none at all at its usual size
    interval: 1m
    input_series:
      - {series: 'payonce_open_attempts{tenant="t", provider="debits", status="pending"}', values: 50000x500}
      - {series: 'payonce_open_attempts{tenant="t", provider="grown", status="pending"}', values: 200x400 5000x100}
      - {series: 'payonce_events_total{tenant="t", provider="grown", event="unknown"}', values: 0x500}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="grown", step="send"}', values: 0+100x500}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 480m
        exp_samples:
          - {labels: '{alertname="PayoncePendingBacklogUnusual", provider="grown"}', value: 1}

  - name: waiting is a stall only when nothing explains it
    interval: 1m
    input_series:
      - {series: 'payonce_step_wait_seconds{tenant="t", provider="stalled"}', values: 0+60x20}
      - {series: 'payonce_step_wait_seconds{tenant="t", provider="limited"}', values: 0+60x20}
      - {series: 'payonce_step_wait_seconds{tenant="t", provider="paused"}', values: 0+60x20}
      - {series: 'payonce_provider_calls_total{tenant="t", provider="limited", step="send"}', values: 0+60x20}
      - {series: 'payonce_provider_paused{tenant="t", provider="paused"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PayonceStepsNotStarting", provider="stalled"}', value: 1}

  - name: a healthy deployment is silent
    interval: 1m
    input_series:
      - {series: 'payonce_worker_heartbeat_age_seconds', values: 4x20}
      - {series: 'payonce_timer_lag_seconds', values: 0x20}
      - {series: 'payonce_database_up', values: 1x20}
      - {series: 'payonce_oldest_case_age_seconds{tenant="t"}', values: 3600x20}
      - {series: 'payonce_open_cases{tenant="t", kind="unknown"}', values: 3x20}
      - {series: 'payonce_provider_unauthorized_total{tenant="t", provider="p"}', values: 7x20}
      - {series: 'payonce_notification_failing_seconds{tenant="t", endpoint="e"}', values: 60x20}
      - {series: 'payonce_notifications_exhausted{tenant="t", endpoint="e"}', values: 9x20}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 15m
        exp_samples: []

  - name: each other fault has its alert
    interval: 1m
    input_series:
      - {series: 'payonce_worker_heartbeat_age_seconds', values: 0+60x70}
      - {series: 'payonce_database_up', values: 0x70}
      - {series: 'payonce_oldest_case_age_seconds{tenant="t"}', values: 90000x70}
      - {series: 'payonce_open_cases{tenant="t", kind="recovery"}', values: 1x70}
      - {series: 'payonce_provider_unauthorized_total{tenant="t", provider="p"}', values: 0x60 1x10}
      - {series: 'payonce_provider_breaker_open{tenant="t", provider="p"}', values: 1x70}
      - {series: 'payonce_open_attempts{tenant="t", provider="p", status="pending"}', values: 3x70}
      - {series: 'payonce_provider_paused{tenant="t", provider="p"}', values: 1x70}
      - {series: 'payonce_notification_failing_seconds{tenant="t", endpoint="e"}', values: 0+60x70}
      - {series: 'payonce_notifications_exhausted{tenant="t", endpoint="e"}', values: 0x50 4x20}
    promql_expr_test:
      - expr: count by (alertname, provider) (ALERTS{alertstate="firing", alertname!="PayonceDown"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="PayonceWorkersStalled"}', value: 1}
          - {labels: '{alertname="PayonceDatabaseUnreachable"}', value: 1}
          - {labels: '{alertname="PayonceCaseOld"}', value: 1}
          - {labels: '{alertname="PayonceRecoveryOpen"}', value: 1}
          - {labels: '{alertname="PayonceCredentialsRejected", provider="p"}', value: 1}
          - {labels: '{alertname="PayonceProviderNotAnswering", provider="p"}', value: 1}
          - {labels: '{alertname="PayonceProviderLeftPaused", provider="p"}', value: 1}
          - {labels: '{alertname="PayonceNotificationsFailing"}', value: 1}
          - {labels: '{alertname="PayonceNotificationsGivenUp"}', value: 1}

  - name: silence is an alert too
    interval: 1m
    input_series:
      - {series: payonce_database_up, values: 1x5}
    alert_rule_test:
      - {alertname: PayonceDown, eval_time: 5m}
      - alertname: PayonceDown
        eval_time: 20m
        exp_alerts: [{exp_labels: {severity: page}, exp_annotations: {summary: No instance is reporting.}}]
