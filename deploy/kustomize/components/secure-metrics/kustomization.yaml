# Serves /metrics over TLS, to those whom RBAC allows. Needs the transformer ../../names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# all-namespaces includes this component, and kustomize refuses to add an object twice.
components: [drop-rights, add-rights]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --metrics-secure}
