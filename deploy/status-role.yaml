# What `rootward status` needs, for a person or a pipeline. Bind it in each namespace:
#   kubectl create rolebinding ci-status --clusterrole=rootward-status --serviceaccount=NAMESPACE:ci
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rootward-status}
rules:
  # Verdicts. `watch` is only for --watch.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  # To say that a namespace does not exist, and which kinds were not judged.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
  # Diagnosis. Logs may hold secrets: without that rule, only their last lines are left out.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
