# Serves /metrics to anyone, over plain HTTP, and drops the rights of secure-metrics. List it after
# all-namespaces.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../secure-metrics/drop-rights]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --metrics-secure=false}
