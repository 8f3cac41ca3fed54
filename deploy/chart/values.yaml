image:
  # No image is published. Build one, push it, and name it here.
  repository: rootward
  # Empty: the chart's appVersion. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Names every object. Empty: the release's name, with "-rootward" unless it holds that word.
fullnameOverride: ""
# On every object of the release, the Pods, the metrics Service and the ServiceMonitor.
commonLabels: {}
replicaCount: 1

# Where to track rollouts. With neither, in the release's namespace.
namespaces: []
allNamespaces: false
# More kinds to judge, each of which brings its RBAC rules:
#   - {apiGroup: batch, resource: jobs}
#   - {apiGroup: example.com, resource: databases, readyWhen: condition=Synced}
#   - {apiGroup: example.com, resource: tenants, clusterScoped: true, failedWhen: condition=Broken}
track: []

# Each feature brings its own RBAC rules.
events:
  enabled: true
service:
  enabled: true
serviceMonitor:
  # Made only with the Service, and only where the kind is served.
  enabled: true
  # Those that your Prometheus selects ServiceMonitors by.
  labels: {}
leaderElection:
  enabled: false
secureMetrics:
  # true, false or auto, which is true if any namespace but the release's is tracked.
  enabled: auto
  # A Secret with tls.crt, tls.key and ca.crt for NAME-metrics.NAMESPACE.svc. Empty: our own CA.
  secretName: ""
guard:
  enabled: false
  # The firewall of a private GKE cluster lets the API server reach only ports 443 and 10250.
  port: 10250

# These two cover every installation that a Prometheus scrapes, so turn them on in one release only.
prometheusRule:
  enabled: false
  # Empty: the release's.
  namespace: ""
  # Those that your Prometheus selects rules by.
  labels: {}
  # Where you publish docs/alerts.md. Empty: each alert links to its rule and runbook in Prometheus.
  runbookUrl: ""
dashboard:
  # A ConfigMap, for Grafana's sidecar.
  enabled: false
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}

networkPolicy:
  # Closes every port but those of metrics and the guard.
  enabled: false
  # Each is a NetworkPolicy's `from`. Empty: anyone. The API server calls the webhook.
  metricsFrom: []
  webhookFrom: []
  # A NetworkPolicy's `egress`, which must allow the API server. Empty: not limited.
  egress: []
podDisruptionBudget:
  # Also takes minAvailable or maxUnavailable. With neither, one Pod may be unavailable.
  enabled: false

rbac:
  create: true
  # The kinds that own tracked workloads, so that root owners can be found:
  #   - {apiGroup: example.com, resource: apps}
  #   - {apiGroup: example.com, resource: tenants, clusterScoped: true}
  owners: []
serviceAccount:
  create: true
  # Empty: the same as every other object's.
  name: ""

# More flags of `rootward sidecar`, such as --root-kind=App or --log-format=json.
extraArgs: []
# More of the container's `env`.
extraEnv: []

# auto is enough for 2,000 workloads with 6,000 Pods, and grows with `namespaces` and the guard.
# docs/performance.md has the rule for more. A CPU limit would slow the first sync.
resources:
  requests: {cpu: 10m, memory: auto}
  limits: {memory: auto}

# Laid over settings that pass the restricted Pod Security Standard.
podSecurityContext: {}
securityContext: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
