# Ends cluster-scoped names in our namespace, so that installations share nothing. It is no
# component, because those run before `namespace` is set: list it under `transformers`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [transformer.yaml]
