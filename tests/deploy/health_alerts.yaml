# For `promtool test rules`. `_` is a missed scrape, and `stale` ends a series.
# deploy_test puts the rules beside this file, without their runbooks.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a Service that stays out of sync gives one alert, and one that is repaired none
    interval: 1m
    input_series:
      - {series: 'rootward_metrics_service_synced{namespace="ops", job="a", pod="a-1"}', values: 0x20 1x5}
      - {series: 'rootward_metrics_service_synced{namespace="ops", job="a", pod="a-2"}', values: 0x5 1 0x13 1x5}
      - {series: 'rootward_metrics_service_synced{namespace="ops", job="b", pod="b-1"}', values: 0x10 1x15}
    alert_rule_test:
      - {alertname: RootwardServiceOutOfSync, eval_time: 14m}
      - alertname: RootwardServiceOutOfSync
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a}
            exp_annotations:
              summary: rootward ops/a cannot keep its metrics Service
              description: Scrapes may stop, or the Service may outlive its owner. The Pod's log says why.
      - {alertname: RootwardServiceOutOfSync, eval_time: 21m}

  - name: a watch that falls silent is stale, and one that is idle or starting is not
    interval: 1m
    input_series:
      - {series: 'rootward_watch_last_contact_timestamp_seconds{namespace="ops", job="a", pod="a-1", resource="pods"}', values: 60x30}
      - {series: 'rootward_watch_last_contact_timestamp_seconds{namespace="ops", job="a", pod="a-2", resource="pods"}', values: 60+60x30}
      - {series: 'rootward_watch_last_contact_timestamp_seconds{namespace="ops", job="a", pod="a-1", resource="daemonsets"}', values: 0 0 120x10 720x10 1380x10}
    alert_rule_test:
      - {alertname: RootwardWatchStale, eval_time: 21m}
      - alertname: RootwardWatchStale
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a, resource: pods}
            exp_annotations:
              summary: rootward ops/a cannot watch pods
              description: Its verdicts may be stale or missing. The watch was last heard at 1970-01-01 00:01:00 +0000 UTC.

  - name: a watch that was never heard gives one alert for both replicas
    interval: 1m
    input_series:
      - {series: 'rootward_watch_last_contact_timestamp_seconds{namespace="ops", job="a", pod="a-1", resource="pods"}', values: 0x10}
      - {series: 'rootward_watch_last_contact_timestamp_seconds{namespace="ops", job="a", pod="a-2", resource="pods"}', values: 0x10}
    alert_rule_test:
      - {alertname: RootwardWatchStale, eval_time: 4m}
      - alertname: RootwardWatchStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a, resource: pods}
            exp_annotations:
              summary: rootward ops/a cannot watch pods
              description: Its verdicts may be stale or missing. The watch was never heard.

  - name: a controller that stays blocked gives one alert, and one that is not none
    interval: 1m
    input_series:
      - {series: 'rootward_controller_watch_blocked{namespace="ops", job="a", pod="a-1", controller="app", kind="Ap", reason="NotServed"}', values: 1x10}
      - {series: 'rootward_controller_watch_blocked{namespace="ops", job="a", pod="a-2", controller="app", kind="Ap", reason="NotServed"}', values: 1x10}
      - {series: 'rootward_controller_watch_blocked{namespace="ops", job="a", pod="a-1", controller="app", kind="Ap", reason="Forbidden"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: RootwardControllerBlocked, eval_time: 4m}
      - alertname: RootwardControllerBlocked
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a, controller: app, kind: Ap, reason: NotServed}
            exp_annotations:
              summary: rootward ops/a cannot watch the kind Ap
              description: "The controller app is idle, or misses changes: NotServed."

  - name: webhooks that stay unreachable give one alert, and those that are starting none
    interval: 1m
    input_series:
      - {series: 'rootward_webhook_reachable{namespace="ops", job="a", pod="a-1"}', values: 0x12 1x5}
      - {series: 'rootward_webhook_reachable{namespace="ops", job="a", pod="a-2"}', values: 0x12 1x5}
      - {series: 'rootward_webhook_reachable{namespace="ops", job="b", pod="b-1"}', values: 0 0 1x15}
    alert_rule_test:
      - {alertname: RootwardWebhookUnreachable, eval_time: 4m}
      - alertname: RootwardWebhookUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a}
            exp_annotations:
              summary: The API server cannot call the webhooks of rootward ops/a
              description: The guard lets every change pass, and webhooks that fail closed deny every change.
      - {alertname: RootwardWebhookUnreachable, eval_time: 13m}

  - name: reloads that keep failing give an alert, and one that failed once none
    interval: 1m
    input_series:
      - {series: 'rootward_certificate_reload_errors_total{namespace="ops", job="a", pod="a-1", server="webhook"}', values: 0+6x20 120x10}
      - {series: 'rootward_certificate_reload_errors_total{namespace="ops", job="a", pod="a-1", server="metrics"}', values: 0 1x30}
    alert_rule_test:
      - {alertname: RootwardCertificateReloadFailing, eval_time: 15m}
      - alertname: RootwardCertificateReloadFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, job: a, server: webhook}
            exp_annotations:
              summary: rootward ops/a cannot reload its webhook certificate
              description: The last one stays in use until it expires. The Pod's log says why.
      - {alertname: RootwardCertificateReloadFailing, eval_time: 26m}

  - name: one installation of several vanishes, and is forgotten in the end
    interval: 1m
    input_series:
      - {series: 'rootward_operator_info{namespace="ops", job="a", pod="a-1"}', values: 1x9 stale}
      - {series: 'rootward_operator_info{namespace="ops", job="a", pod="a-2"}', values: 1x9 stale}
      # Its only Pod is replaced by a newer version, with a gap.
      - {series: 'rootward_operator_info{namespace="ops", job="b", pod="b-1", version="1"}', values: 1x9 stale}
      - {series: 'rootward_operator_info{namespace="ops", job="b", pod="b-2", version="2"}', values: _x15 1x200}
      # One of its two replicas is down.
      - {series: 'rootward_operator_info{namespace="lab", job="a", pod="a-1"}', values: 1x200}
      - {series: 'up{namespace="lab", job="a", pod="a-2"}', values: 0x200}
      - {series: 'up{namespace="ops", job="not-ours"}', values: 0x200}
    alert_rule_test:
      - {alertname: RootwardDown, eval_time: 19m}
      - alertname: RootwardDown
        eval_time: 20m
        exp_alerts: &down
          - exp_labels: {severity: warning, namespace: ops, job: a}
            exp_annotations:
              summary: rootward ops/a is down or no longer scraped
              description: No replica answers, so the rollouts that it tracks can raise no alert.
      - {alertname: RootwardDown, eval_time: 2h, exp_alerts: *down}
      - {alertname: RootwardDown, eval_time: 2h11m}
      - {alertname: RootwardNeverScraped, eval_time: 30m}

  - name: a target that keeps failing is never forgotten, until it answers
    interval: 1m
    input_series:
      - {series: 'rootward_operator_info{namespace="ops", job="a", pod="a-1"}', values: 1x9 stale _x290 1x5}
      - {series: 'up{namespace="ops", job="a", pod="a-1"}', values: 1x9 0x290 1x5}
    alert_rule_test:
      - {alertname: RootwardDown, eval_time: 5h, exp_alerts: *down}
      - {alertname: RootwardDown, eval_time: 5h2m}

  - name: nothing is scraped at first, and long after the last uninstall all is quiet
    interval: 1m
    input_series:
      - {series: 'rootward_operator_info{namespace="ops", job="a"}', values: _x20 1x5 stale}
    alert_rule_test:
      - {alertname: RootwardNeverScraped, eval_time: 14m}
      - alertname: RootwardNeverScraped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: This Prometheus has rootward's rules, but has never scraped rootward
              description: No rollout can raise an alert. Check that the ServiceMonitor is selected.
      - {alertname: RootwardNeverScraped, eval_time: 20m}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 26h}
