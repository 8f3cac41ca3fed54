# Makes no ServiceMonitor, and drops the rights for it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --service-monitor=false}
  - target: {group: rbac.authorization.k8s.io, name: 'rootward-service-monitor(\..*)?'}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
