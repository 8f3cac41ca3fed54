image:
  # No image is published. Build one, push it, and name it here.
  repository: rootward
  # Empty: the chart's appVersion. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Names every object. Empty: the release's name, with "-rootward" unless it holds that word.
fullnameOverride: ""
replicaCount: 1

# Where to track rollouts. With neither, in the release's namespace.
namespaces: []
allNamespaces: false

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
  enabled: false
  # A Secret with tls.crt, tls.key and ca.crt for NAME-metrics.NAMESPACE.svc. Empty: self-signed.
  secretName: ""
guard:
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

# Enough for 2,000 workloads with 6,000 Pods. Beyond that, request 16 MiB, and 2.5 KiB a workload,
# and 0.2 KiB a Pod, and allow twice as much. A CPU limit would slow the first sync.
resources:
  requests: {cpu: 10m, memory: 24Mi}
  limits: {memory: 48Mi}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
