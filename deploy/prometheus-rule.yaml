# The groups of alerts.yaml, for prometheus-operator. Add the label that your ruleSelector asks for.
# scripts/runbooks.py writes this file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rootward
  labels:
    app.kubernetes.io/name: rootward
spec:
  groups:
    # Grouping makes one alert of several replicas' series. Looking back two minutes bridges a crashing
    # container's moments of readiness. The cause is an annotation because a label that changed would
    # end the alert and start its hold again.
    - name: rootward.rollouts
      rules:
        - alert: RootwardRolloutFailed
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{phase="failed", reason!="JobFailed"}[2m]))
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
              {{ if eq $labels.workload_kind "Deployment" "StatefulSet" "DaemonSet" "ReplicaSet" "Job" "CronJob"
              }}Its Pods cannot run, or cannot be created.{{ else }}Its status, or a workload beneath it, shows a failure.{{ end }} For the diagnosis, run
              rootward status{{ with $labels.workload_namespace }} -n {{ . }}{{ end }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook: |-
              Pods of the current revision cannot run. If `rootward_rollout_active` is 0, the revision worked earlier, so look for what changed around it.
              - InvalidImage: Correct the image's name, or the `imagePullPolicy: Never` of an image that is not on the node
              - ImagePullFailed: Check that the tag exists for the node's platform, then `imagePullSecrets`, then the registry
              - BadContainerConfig: Create the Secret, ConfigMap or key that the message names, or correct the container's settings
              - CrashLooping: Read the previous run's log. For OOMKilled, raise the memory limit
              - CreateRejected: Create the missing service account, or satisfy the admission policy that the message quotes
              - PodsRejected: Remove what the kubelet rejects from the Pod template, or raise the storage limit that the Pods exceed
              - ReportedFailure: A tracked object's own status says so. Read its Events, and the log of its controller
              - PodFailed: A tracked Pod ended with an error. Read its log, and then delete it
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardRolloutFailed"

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
              rootward status{{ with $labels.workload_namespace }} -n {{ . }}{{ end }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook: |-
              A timeout ran out, but the rollout can still finish. If the workload is only slow, raise its `progressDeadlineSeconds` or annotate it with `rootward.io/timeout: 30m`.
              - QuotaExceeded: Raise the ResourceQuota, or lower the requests or `maxSurge`
              - CreateRefused: Fix what the message quotes, such as a webhook that is down
              - BlockedByOldPod: Delete the old Pod that the diagnosis names
              - InvalidImage, ImagePullFailed, BadContainerConfig, CrashLooping, PodsRejected: Only some Pods have that fault. Follow the runbook for RootwardRolloutFailed, and check how their nodes differ from the others
              - Unschedulable: Add capacity, or correct requests, affinity, tolerations or volume claims
              - SchedulingGated, ReadinessGate: Check the controller that should open the gate that the diagnosis names
              - NodeLost: Bring the node back, or delete it so that its Pods are replaced
              - StuckTerminating: Check the Pod's finalizers and its node. Force deletion only when you are sure that the node is off
              - NotStarted: Read the Pod's Events for a volume that will not mount or a slow pull
              - NotReady: Read the log, and check the readiness probe
              - NoPodsCreated, Unknown: Read the workload's Events, and check the controller manager
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardRolloutTimedOut"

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
              rootward status{{ with $labels.workload_namespace }} -n {{ . }}{{ end }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook: |-
              The rollout will not move until someone acts. Silence the alert for a canary that is meant to last.
              - DeploymentPaused: `kubectl rollout resume`
              - PartitionReached: Lower `spec.updateStrategy.rollingUpdate.partition`
              - OnDelete: Delete the old Pods, at your own pace
              - BlockedByOldPod: Delete the broken old Pod, which the StatefulSet will not replace by itself
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardRolloutNeedsAction"

        # A failed Job stays failed, and may soon be deleted or be followed by the next run.
        - alert: RootwardJobFailed
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{reason="JobFailed"}[2m]))
          for: 1m
          labels:
            severity: warning
            namespace: "{{ $labels.workload_namespace }}"
          annotations:
            summary: "{{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} has a failed run"
            description: >-
              A Job gave up, and will not try again. For the diagnosis, run
              rootward status{{ with $labels.workload_namespace }} -n {{ . }}{{ end }}
              {{ if eq $labels.workload_kind "CronJob" }}jobs{{ else }}{{ $labels.workload_kind }}/{{ $labels.workload }}{{ end }}
            runbook: |-
              A Job reached its backoff limit or deadline, or met a failure policy. Read the diagnosis while its Pods still exist. The `RolloutFailed` Event names the run.
              - Job: Fix the cause, and create the Job again. The alert lasts until the failed Job is deleted
              - CronJob: Fix the cause, and wait for the next run or start one with `kubectl create job --from=cronjob/NAME`. The alert ends two minutes after a later run starts
              - Any other: It owns the Job that failed. Fix the cause, and have its operator run the Job again
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardJobFailed"

        - alert: RootwardStatusUnknown
          expr: |-
            group by (cluster, workload_namespace, workload_kind, workload) (
              last_over_time(rootward_rollout_status{phase="unknown"}[2m]))
          for: 30m
          labels:
            severity: info
            namespace: "{{ $labels.workload_namespace }}"
          annotations:
            summary: "{{ $labels.workload_kind }} {{ $labels.workload_namespace }}/{{ $labels.workload }} has a status that no rule can read"
            description: >-
              It would raise no alert if it failed. For the rule to add, run
              rootward status{{ with $labels.workload_namespace }} -n {{ . }}{{ end }} {{ $labels.workload_kind }}/{{ $labels.workload }}
            runbook: |-
              No general rule can read this object's status, or no controller has written one. Check that its controller runs. Then state the rule with `--ready-when` and `--failed-when`, which the chart calls `readyWhen` and `failedWhen`, or stop tracking the kind.
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardStatusUnknown"

    # The targets that share a namespace, a job and a Service are one installation's replicas.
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
            runbook: |-
              The Pod's log says why. Usually a permission is missing, and granting it needs no restart. If another Service has the same name, delete that one, or pass `--name` or `--adopt-service`.
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardServiceOutOfSync"

        # An idle watch is heard at least every ten minutes. One that was never heard has the time 0.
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
            runbook: |-
              Verdicts are out of date, or made without that resource. This query finds the replica, whose log has the error:
              time() - rootward_watch_last_contact_timestamp_seconds > 900
              If the watch has never worked, `list` and `watch` are usually missing, and the log names the rule. A kind in `--track` may also be misspelled, lack its definition, or share its name with another tracked kind. If you withhold that permission on purpose, silence the alert by its `resource` label. Otherwise check the API server, and the network policies between it and the Pod.
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardWatchStale"

        - alert: RootwardControllerBlocked
          expr: |-
            max by (cluster, namespace, job, service, controller, group, kind, reason) (
              rootward_controller_watch_blocked) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "rootward {{ $labels.namespace }}/{{ $labels.job }} cannot watch the kind {{ $labels.kind }}"
            description: "The controller {{ $labels.controller }} is idle, or misses changes: {{ $labels.reason }}."
            runbook: |-
              The operator's Pod is Ready, but the controller does nothing, or misses the changes of one kind. No restart is needed once you fix the cause.
              - NotServed: Install the kind's CustomResourceDefinition. If the log names a near match, correct the kind's spelling in the operator
              - Forbidden: Grant `list` and `watch` on the kind. The log has the rule
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardControllerBlocked"

        - alert: RootwardWebhookUnreachable
          expr: max by (cluster, namespace, job, service) (rootward_webhook_reachable) == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "The API server cannot call the webhooks of rootward {{ $labels.namespace }}/{{ $labels.job }}"
            description: The guard lets every change pass, and webhooks that fail closed deny every change.
            runbook: |-
              If rootward cannot register its webhooks, the Pod's log says why. Otherwise the cause is in the API server's log, after `Failed calling webhook`.
              - A timeout: Open the webhook port to the control plane, in the firewall and in network policies. A private GKE cluster allows only 443 and 10250: set `guard.port` or `--webhook-bind-address`
              - No endpoints, or connection refused: Check that the Pods are Ready, and that the Service `NAME-webhook` selects no other Pods
              - That a request is forbidden: Grant the permissions that the log names
              - A certificate error: Check that `caBundle` holds the CA of the mounted certificate, and that nothing else overwrites it
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardWebhookUnreachable"

        # A bad certificate is tried again and again, so the count rises for as long as the fault lasts.
        - alert: RootwardCertificateReloadFailing
          expr: |-
            max by (cluster, namespace, job, service, server) (
              increase(rootward_certificate_reload_errors_total[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "rootward {{ $labels.namespace }}/{{ $labels.job }} cannot reload its {{ $labels.server }} certificate"
            description: The last one stays in use until it expires. The Pod's log says why.
            runbook: |-
              The label `server` says whose certificate it is, and the Pod's log says what is wrong. No restart is needed once it is fixed.
              - Mounted: Check that `tls.crt` and `tls.key` match and have not expired, and check whatever issues them
              - rootward's own: Grant the permissions on the Secret `NAME-webhook`. If another Secret already has that name, rename it, or pass another `--name`
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardCertificateReloadFailing"

        # Targets that are gone may have been uninstalled, so they are forgotten after two hours. One
        # that is still there and failing keeps the alert going.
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
            runbook: |-
              No rollout alert can fire for what this installation tracks. Look for its job on Prometheus' targets page.
              - Failing: Check the scrape error, the Pod's log and restarts, and network policies. With secure metrics, 403 means that Prometheus lacks `get` on `/metrics`. The alert lasts until a target answers or all are gone
              - Gone: Check the Pods, the Service and the ServiceMonitor. After an uninstall, there is nothing to do: the alert ends two hours after the last scrape
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardDown"

        # It feeds on itself, so that uninstalling the last rootward does not bring the next alert back.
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
            runbook: |-
              A Prometheus usually selects ServiceMonitors by a label and a namespace. Pass `--service-monitor-label` to match its `serviceMonitorSelector`, and check its `serviceMonitorNamespaceSelector` and its permission to list endpoints there. The alert ends for good with the first scrape, which the rule `rootward:scraped:ever` remembers.
            runbook_url: "{{ $externalURL }}/alerts?search=RootwardNeverScraped"
