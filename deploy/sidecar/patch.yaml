# A JSON patch that adds rootward to a Deployment, after its own containers. Replace my-operator
# with that Deployment's name. docs/on-call/sidecar.md says how to apply it.
#
# What is missing is left out on purpose, since each could make the Pod unready:
# - Probes. Without one, a container is ready while it runs, and --supervise keeps it running.
# - A memory limit, at which the whole container would be killed.
# - Declared ports, which under hostNetwork can keep the Pod from being scheduled.
- op: add
  path: /spec/template/spec/containers/-
  value:
    name: rootward
    image: rootward:0.1.0
    imagePullPolicy: IfNotPresent
    args:
      - sidecar
      - --supervise
      - --name=my-operator
      # Operators often listen on 8383 themselves, and would fail if we took it first.
      - --metrics-bind-address=:18383
      - --health-probe-bind-address=0
    env:
      - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
    resources:
      requests: {cpu: 10m, memory: 24Mi}
    securityContext:
      # A Pod's own runAsUser of 0 would otherwise keep us from starting. OpenShift assigns the
      # user itself: remove this line there.
      runAsUser: 65532
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
