# Tracks rollouts in every namespace, and so serves secure metrics. Needs the transformer
# ../../names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../secure-metrics]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --all-namespaces}
  - target: {kind: Role, name: rootward-tracking}
    options: {allowKindChange: true, allowNameChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRole}
      - {op: replace, path: /metadata/name, value: rootward-tracking.NAMESPACE}
  - target: {kind: RoleBinding, name: rootward-tracking}
    options: {allowKindChange: true, allowNameChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRoleBinding}
      - {op: replace, path: /metadata/name, value: rootward-tracking.NAMESPACE}
      - {op: replace, path: /roleRef/kind, value: ClusterRole}
      - {op: replace, path: /roleRef/name, value: rootward-tracking.NAMESPACE}
  - target: {kind: Role, name: rootward-events}
    options: {allowKindChange: true, allowNameChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRole}
      - {op: replace, path: /metadata/name, value: rootward-events.NAMESPACE}
  - target: {kind: RoleBinding, name: rootward-events}
    options: {allowKindChange: true, allowNameChange: true}
    patch: |
      - {op: replace, path: /kind, value: ClusterRoleBinding}
      - {op: replace, path: /metadata/name, value: rootward-events.NAMESPACE}
      - {op: replace, path: /roleRef/kind, value: ClusterRole}
      - {op: replace, path: /roleRef/name, value: rootward-events.NAMESPACE}
