# Serves and registers the rollout guard. Needs the transformer ../../names.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [resources.yaml]
patches:
  - target: {kind: Deployment, name: rootward}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --guard}
      # The firewall of a private GKE cluster lets the API server reach only ports 443 and 10250.
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--webhook-bind-address=:10250"}
      - op: add
        path: /spec/template/spec/containers/0/ports/-
        value: {name: webhook, containerPort: 10250}
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value: {requests: {cpu: 10m, memory: 26Mi}, limits: {memory: 52Mi}}
