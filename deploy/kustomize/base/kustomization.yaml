# One monitor, for the namespace that it is applied to. See docs/on-call/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, deployment.yaml]
labels:
  - pairs: {app.kubernetes.io/name: rootward, app.kubernetes.io/instance: rootward}
    includeSelectors: true
