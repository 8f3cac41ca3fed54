apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: rbac.authorization.k8s.io
      name: 'rootward-(secure-metrics|metrics-certificate)(\..*)?'
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
