# Serves and registers the rollout guard. Needs the transformer ../../names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [resources.yaml]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --guard}
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: {name: webhook, containerPort: 9443}
