# Writes no Events, and drops the right to.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --events=false}
  - target: {group: rbac.authorization.k8s.io, name: 'rootward-events(\..*)?'}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
