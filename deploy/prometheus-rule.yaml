# The groups of alerts.yaml, for prometheus-operator. Add the label that your ruleSelector asks for.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rootward
  labels:
    app.kubernetes.io/name: rootward
spec:
  groups:
    - name: rootward.rollouts
      rules:
        - alert: RootwardRolloutFailed
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{phase="failed"}[2m]))
          for: 5m
          labels:
            severity: warning
            namespace: "{{ $labels.workload_namespace }}"
          annotations:
            summary: "{{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} has failed"
            cause: >-
              {{ range printf `topk(1, sum by (cause) (count_over_time(rootward_rollout_status{phase="failed",
              cluster=%q, workload_namespace=%q, workload_kind=%q, workload=%q}[2m])))`
              $labels.cluster $labels.workload_namespace $labels.workload_kind $labels.workload
              | query }}{{ .Labels.cause }}{{ end }}
            description: >-
              Its Pods cannot run, or cannot be created. For the diagnosis, run
              rootward status -n {{ $labels.workload_namespace }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook_url: docs/alerts.md#rootwardrolloutfailed

        - alert: RootwardRolloutTimedOut
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{phase="timed_out"}[2m]))
          for: 5m
          labels:
            severity: warning
            namespace: "{{ $labels.workload_namespace }}"
          annotations:
            summary: "{{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} has timed out"
            cause: >-
              {{ range printf `topk(1, sum by (cause) (count_over_time(rootward_rollout_status{phase="timed_out",
              cluster=%q, workload_namespace=%q, workload_kind=%q, workload=%q}[2m])))`
              $labels.cluster $labels.workload_namespace $labels.workload_kind $labels.workload
              | query }}{{ .Labels.cause }}{{ end }}
            description: >-
              It ran out of time before it finished. For the diagnosis, run
              rootward status -n {{ $labels.workload_namespace }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook_url: docs/alerts.md#rootwardrollouttimedout

        - alert: RootwardRolloutNeedsAction
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{reason=~"DeploymentPaused|PartitionReached|OnDelete|BlockedByOldPod"}[2m]))
          for: 30m
          labels:
            severity: info
            namespace: "{{ $labels.workload_namespace }}"
          annotations:
            summary: "{{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} is waiting for a person"
            reason: >-
              {{ range printf `topk(1, sum by (reason) (count_over_time(rootward_rollout_status{reason=~"DeploymentPaused|PartitionReached|OnDelete|BlockedByOldPod",
              cluster=%q, workload_namespace=%q, workload_kind=%q, workload=%q}[2m])))`
              $labels.cluster $labels.workload_namespace $labels.workload_kind $labels.workload
              | query }}{{ .Labels.reason }}{{ end }}
            description: >-
              It will not go on by itself. For the next step, run
              rootward status -n {{ $labels.workload_namespace }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook_url: docs/alerts.md#rootwardrolloutneedsaction

    - name: rootward.health
      rules:
        - alert: RootwardServiceOutOfSync
          expr: min by (cluster, namespace, job, service) (rootward_metrics_service_synced) == 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "rootward {{ $labels.namespace }}/{{ $labels.job }} cannot keep its metrics Service"
            description: Scrapes may stop, or the Service may outlive its owner. The Pod's log says why.
            runbook_url: docs/alerts.md#rootwardserviceoutofsync

        - alert: RootwardWatchStale
          expr: |-
            min by (cluster, namespace, job, service, resource) (
              rootward_watch_last_contact_timestamp_seconds == 0
              or rootward_watch_last_contact_timestamp_seconds < time() - 15 * 60)
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "rootward {{ $labels.namespace }}/{{ $labels.job }} cannot watch {{ $labels.resource }}"
            description: >-
              Its verdicts may be stale or missing. The watch was
              {{ if eq $value 0.0 }}never heard{{ else }}last heard at {{ humanizeTimestamp $value }}{{ end }}.
            runbook_url: docs/alerts.md#rootwardwatchstale

        - alert: RootwardDown
          expr: |-
            (
              group by (cluster, namespace, job, service) (last_over_time(rootward_operator_info[2h]))
              or
              group by (cluster, namespace, job, service) (last_over_time(ALERTS{alertname="RootwardDown"}[1h]))
              and on (cluster, namespace, job, service) up == 0
            )
            unless on (cluster, namespace, job, service) rootward_operator_info
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: "rootward {{ $labels.namespace }}/{{ $labels.job }} is down or no longer scraped"
            description: No replica answers, so the rollouts that it tracks can raise no alert.
            runbook_url: docs/alerts.md#rootwarddown

        - record: rootward:scraped:ever
          expr: group(rootward_operator_info) or group(last_over_time(rootward:scraped:ever[1d]))

        - alert: RootwardNeverScraped
          expr: absent(rootward:scraped:ever)
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: This Prometheus has rootward's rules, but has never scraped rootward
            description: No rollout can raise an alert. Check that the ServiceMonitor is selected.
            runbook_url: docs/alerts.md#rootwardneverscraped
