# One monitor for the whole cluster. Create the namespace first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rootward-system
resources: [../base]
components: [../components/all-namespaces]
transformers: [../names]
