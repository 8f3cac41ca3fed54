# For `promtool test rules`. `_` is a missed scrape, and `stale` ends a series.
# deploy_test puts the rules beside this file, without their runbooks.
rule_files: [alerts.yaml]
evaluation_interval: 30s
tests:
  - name: two replicas give one alert, in the workload's namespace, after the hold
    interval: 30s
    input_series:
      - series: rootward_rollout_status{namespace="ops", pod="a", workload_namespace="shop", workload_kind="Deployment", workload="web", phase="failed", reason="CrashLooping", cause="CrashLooping"}
        values: 1x20 stale
      - series: rootward_rollout_status{namespace="ops", pod="b", workload_namespace="shop", workload_kind="Deployment", workload="web", phase="failed", reason="CrashLooping", cause="CrashLooping"}
        values: 1x20 stale
      - series: rootward_rollout_status{namespace="ops", pod="a", workload_namespace="blog", workload_kind="Deployment", workload="web", phase="failed", reason="InvalidImage", cause="InvalidImage"}
        values: _x10 1x10 stale
    alert_rule_test:
      - {alertname: RootwardRolloutFailed, eval_time: 4m30s}
      - alertname: RootwardRolloutFailed
        eval_time: 5m
        exp_alerts: &web_failed
          - exp_labels: {severity: warning, namespace: shop, workload_namespace: shop, workload_kind: Deployment, workload: web}
            exp_annotations:
              summary: Deployment shop/web has failed
              cause: CrashLooping
              description: Its Pods cannot run, or cannot be created. For the diagnosis, run rootward status -n shop Deployment/web
      - {alertname: RootwardRolloutTimedOut, eval_time: 9m}
      - {alertname: RootwardRolloutFailed, eval_time: 12m30s}

  - name: the hold survives moments of readiness and a change of reason
    interval: 30s
    input_series:
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="Deployment", workload="web", phase="failed", reason="ImagePullFailed", cause="ImagePullFailed"}
        values: 1 1 stale 1 1 stale
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="Deployment", workload="web", phase="failed", reason="CrashLooping", cause="CrashLooping"}
        values: _x5 1 1 stale _ 1 1 stale 1 1 stale _ 1
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="Deployment", workload="web", phase="complete", reason="RolledOut"}
        values: _ _ 1 stale _x3 1 1 stale _ 1 stale _ 1 1 stale
    alert_rule_test:
      - {alertname: RootwardRolloutFailed, eval_time: 5m, exp_alerts: *web_failed}
      - {alertname: RootwardRolloutFailed, eval_time: 7m30s, exp_alerts: *web_failed}

  - name: replicas that disagree for a while, and a change of clock, give one alert
    interval: 30s
    input_series:
      - series: rootward_rollout_status{pod="a", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="timed_out", reason="HealthCheckTimeout", cause="NotReady"}
        values: 1x5 stale
      - series: rootward_rollout_status{pod="a", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="timed_out", reason="HardTimeout", cause="Unschedulable"}
        values: _x6 1x20
      - series: rootward_rollout_status{pod="b", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="timed_out", reason="HardTimeout", cause="NotReady"}
        values: _x9 1 1 stale
      - series: rootward_rollout_status{pod="b", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="failed", reason="CrashLooping", cause="CrashLooping"}
        values: _x5 1x3 stale
    alert_rule_test:
      - {alertname: RootwardRolloutTimedOut, eval_time: 4m30s}
      - alertname: RootwardRolloutTimedOut
        eval_time: 5m
        exp_alerts: &db_timed_out
          - exp_labels: {severity: warning, namespace: shop, workload_namespace: shop, workload_kind: StatefulSet, workload: db}
            exp_annotations:
              summary: StatefulSet shop/db has timed out
              cause: Unschedulable
              description: It ran out of time before it finished. For the diagnosis, run rootward status -n shop StatefulSet/db
      - {alertname: RootwardRolloutTimedOut, eval_time: 8m, exp_alerts: *db_timed_out}
      - {alertname: RootwardRolloutFailed, eval_time: 7m30s}

  - name: only what waits for a person raises that alert, and a slow rollout raises none
    interval: 1m
    input_series:
      - series: rootward_rollout_status{pod="a", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="paused", reason="PartitionReached"}
        values: 1x20 stale
      - series: rootward_rollout_status{pod="a", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="manual", reason="OnDelete"}
        values: _x21 1x20
      - series: rootward_rollout_status{pod="b", workload_namespace="shop", workload_kind="StatefulSet", workload="db", phase="manual", reason="OnDelete"}
        values: _x22 1x20
      - series: rootward_rollout_status{workload="paused", phase="paused", reason="DeploymentPaused"}
        values: _x5 1x35
      - series: rootward_rollout_status{workload="blocked", phase="progressing", reason="BlockedByOldPod"}
        values: _x5 1x35
      - series: rootward_rollout_status{workload="slow", phase="progressing", reason="Updating"}
        values: 1x40
      - series: rootward_rollout_status{workload="done", phase="complete", reason="RolledOut"}
        values: 1x40
    alert_rule_test:
      - {alertname: RootwardRolloutNeedsAction, eval_time: 29m}
      - alertname: RootwardRolloutNeedsAction
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, workload_namespace: shop, workload_kind: StatefulSet, workload: db}
            exp_annotations:
              summary: StatefulSet shop/db is waiting for a person
              reason: OnDelete
              description: It will not go on by itself. For the next step, run rootward status -n shop StatefulSet/db
    promql_expr_test:
      - expr: count by (alertname, workload) (ALERTS{alertname=~"RootwardRollout.*", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RootwardRolloutNeedsAction", workload="db"}', value: 1}
          - {labels: '{alertname="RootwardRolloutNeedsAction", workload="paused"}', value: 1}
          - {labels: '{alertname="RootwardRolloutNeedsAction", workload="blocked"}', value: 1}

  - name: a failed run gives one alert, even if the next run soon hides it
    interval: 30s
    input_series:
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="Job", workload="migrate", phase="failed", reason="JobFailed", cause="JobFailed"}
        values: 1x20
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="CronJob", workload="nightly", phase="failed", reason="JobFailed", cause="JobFailed"}
        values: 1 stale
    alert_rule_test:
      - {alertname: RootwardJobFailed, eval_time: 30s}
      - alertname: RootwardJobFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload_namespace: shop, workload_kind: Job, workload: migrate}
            exp_annotations:
              summary: Job shop/migrate has a failed run
              description: A Job gave up, and will not try again. For the diagnosis, run rootward status -n shop Job/migrate
          - exp_labels: {severity: warning, namespace: shop, workload_namespace: shop, workload_kind: CronJob, workload: nightly}
            exp_annotations:
              summary: CronJob shop/nightly has a failed run
              description: A Job gave up, and will not try again. For the diagnosis, run rootward status -n shop jobs
      - {alertname: RootwardRolloutFailed, eval_time: 9m}

  - name: a custom resource that fails, and one that cannot be read
    interval: 1m
    input_series:
      - series: rootward_rollout_status{workload_kind="Tenant", workload="acme", phase="failed", reason="ReportedFailure", cause="ReportedFailure"}
        values: 1x10
      - series: rootward_rollout_status{workload_namespace="shop", workload_kind="Queue", workload="orders", phase="unknown", reason="NotUnderstood"}
        values: 1x40
    alert_rule_test:
      - alertname: RootwardRolloutFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, workload_kind: Tenant, workload: acme}
            exp_annotations:
              summary: Tenant /acme has failed
              cause: ReportedFailure
              description: Its status, or a workload beneath it, shows a failure. For the diagnosis, run rootward status Tenant/acme
      - {alertname: RootwardStatusUnknown, eval_time: 29m}
      - alertname: RootwardStatusUnknown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, workload_namespace: shop, workload_kind: Queue, workload: orders}
            exp_annotations:
              summary: Queue shop/orders has a status that no rule can read
              description: It would raise no alert if it failed. For the rule to add, run rootward status -n shop Queue/orders
