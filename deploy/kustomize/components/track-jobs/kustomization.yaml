# Also judges Jobs, and each CronJob by its latest run. Copy it for a custom kind.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --track=jobs.batch}
  - target: {kind: Role|ClusterRole, name: rootward-tracking.*}
    patch: |
      - {op: add, path: /rules/-, value: {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}}
      - {op: add, path: /rules/-, value: {apiGroups: [batch], resources: [cronjobs], verbs: [get]}}
