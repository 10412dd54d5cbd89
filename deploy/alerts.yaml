# Prometheus rules for payonce. docs/monitoring.md says what to do about each alert.
groups:
  - name: payonce-baselines
    interval: 1m
    rules:
      - record: payonce:unknown:increase15m
        expr: sum by (tenant, provider) (increase(payonce_events_total{event="unknown"}[15m]))
      - record: payonce:sends:increase15m
        expr: sum by (tenant, provider) (increase(payonce_provider_calls_total{step="send"}[15m]))
      # Unknowns for each send over the past week. The last hour is left out, so that an incident is not its own baseline.
      # It is at least 1 in 1,000, which also serves until there is any history.
      - record: payonce:unknown_share:baseline
        expr: >-
          (sum_over_time(payonce:unknown:increase15m[7d] offset 1h)
            / (sum_over_time(payonce:sends:increase15m[7d] offset 1h) > 0) > 0.001)
          or (payonce:sends:increase15m * 0 + 0.001)
      - record: payonce:pending:count
        expr: max by (tenant, provider) (payonce_open_attempts{status="pending"})

  - name: payonce
    interval: 1m
    rules:
      - alert: PayonceUnknownRateRaised
        expr: >-
          payonce:unknown:increase15m >= 5
          and payonce:unknown:increase15m > 3 * payonce:unknown_share:baseline * payonce:sends:increase15m
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Attempts at {{ $labels.tenant }}/{{ $labels.provider }} turn unknown at over three times the usual rate."

      # Pending is ordinary: runs, schedules and direct debits all wait. This asks only whether there was ever so much.
      - alert: PayoncePendingBacklogUnusual
        expr: payonce:pending:count > 100 and payonce:pending:count > 2 * max_over_time(payonce:pending:count[7d] offset 6h)
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.provider }} has over twice the pending attempts of the past week's peak."

      - alert: PayonceCredentialsRejected
        expr: sum by (tenant, provider) (increase(payonce_provider_unauthorized_total[10m])) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.provider }} refuses our credentials."

      - alert: PayonceProviderNotAnswering
        expr: max by (tenant, provider) (payonce_provider_breaker_open) == 1 and payonce:pending:count > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.provider }} is not answering, so sends wait."

      - alert: PayonceProviderLeftPaused
        expr: max by (tenant, provider) (payonce_provider_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.tenant }}/{{ $labels.provider }} has been paused for an hour."

      - alert: PayonceCaseOld
        expr: max by (tenant) (payonce_oldest_case_age_seconds) > 24 * 3600
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.tenant }} has a case that has been open for over a day."

      - alert: PayonceRecoveryOpen
        expr: max by (tenant) (payonce_open_cases{kind="recovery"}) > 0
        labels: {severity: page}
        annotations:
          summary: "The database was restored or failed over, and {{ $labels.tenant }} is in recovery."

      - alert: PayonceWorkersStalled
        expr: max(payonce_worker_heartbeat_age_seconds) > 60 or max(payonce_timer_lag_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No worker is running, or the workers are over a minute behind."

      # A wait behind a rate limit makes calls. One behind a pause, a 429 or the breaker has its reason.
      - alert: PayonceStepsNotStarting
        expr: >-
          max by (tenant, provider) (payonce_step_wait_seconds) > 300
          unless sum by (tenant, provider) (increase(payonce_provider_calls_total[10m])) > 0
          unless max by (tenant, provider) (payonce_provider_calls_in_flight) > 0
          unless max by (tenant, provider) (payonce_provider_paused) == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Work for {{ $labels.tenant }}/{{ $labels.provider }} is due, and no instance calls it."

      - alert: PayonceNotificationsFailing
        expr: max by (tenant, endpoint) (payonce_notification_failing_seconds) > 15 * 60
        labels: {severity: ticket}
        annotations:
          summary: "The endpoint {{ $labels.tenant }}/{{ $labels.endpoint }} has been failing for over 15 minutes."

      - alert: PayonceNotificationsGivenUp
        expr: max by (tenant, endpoint) (delta(payonce_notifications_exhausted[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Notifications to {{ $labels.tenant }}/{{ $labels.endpoint }} were given up."

      - alert: PayonceDatabaseUnreachable
        expr: payonce_database_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read the database."

      - alert: PayonceDown
        expr: absent(payonce_database_up)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No instance is reporting."
