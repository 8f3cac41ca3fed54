# Only the holder of a Lease writes Events and observes durations.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [resources.yaml]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-elect}
