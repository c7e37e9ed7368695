# Prometheus alert rules for Millrace. They expect the hub's scrape job to be named millrace.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: absent(millrace_node_active{job="millrace"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Millrace node can take work
          description: Senders are refused. Check the hub's process, its log and its database.

      - alert: MillraceBackendHalted
        expr: millrace_backend_state{state="halted"} == 1
        labels: {severity: critical}
        annotations:
          summary: Backend {{ $labels.backend }} is halted
          description: It stays so until someone acts. `millrace backends` gives the cause; mend it, then resume the backend.

      - alert: MillraceSourceSuspended
        expr: millrace_source_state{state="suspended"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} has been suspended for 10 minutes
          description: Nothing comes in from it. `millrace sources` gives the cause.

      - alert: MillraceBackendSuspended
        expr: millrace_backend_state{state="suspended"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Backend {{ $labels.backend }} has been suspended for 10 minutes
          description: Its messages wait. `millrace backends` gives the cause.

      - alert: MillraceBacklogOld
        expr: millrace_oldest_pending_seconds > 900 unless millrace_flow_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A message of {{ $labels.flow }} has waited {{ $value | humanizeDuration }}
          description: "`millrace explain NUMBER` says what a pending message waits for."

      - alert: MillraceEffectInDoubt
        expr: millrace_inbox_entries{kind=~"in_doubt|cleanup"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.flow }} has {{ $value }} {{ $labels.kind }} entries"
          description: A backend may hold half of a message's work. `millrace inbox` gives the runbook.

      - alert: MillraceInboxWaiting
        expr: sum by (job, flow) (millrace_inbox_entries) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The inbox holds {{ $value }} entries of {{ $labels.flow }}
          description: They may be holding their groups. `millrace inbox` gives each cause and fix.

      - alert: MillracePoolSaturated
        expr: millrace_pool_busy_workers >= millrace_pool_workers and millrace_pool_queued_calls > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Every worker of pool {{ $labels.pool }} has been busy for 15 minutes
          description: "`millrace pools` says which step holds the workers."

      - alert: MillraceProjectionsBehind
        expr: millrace_events_total - millrace_projection_lag_events < millrace_events_total offset 1m
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The lists are more than a minute behind the log
          description: The inbox and group views are stale, and a restart will be slow. Check the hub's log and the database.

      - alert: MillraceTracesBehind
        expr: millrace_events_total - millrace_trace_export_lag_events < millrace_events_total offset 5m
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Traces are more than five minutes behind the log
          description: None is lost. The hub's log names the collector's error, if it has one.

      - alert: MillraceSpansRefused
        expr: increase(millrace_trace_spans_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The trace collector has refused spans for good
          description: The hub's log quotes its reason.
