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
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, services], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # To see that the rest of a release exists. Secrets are left out: pass `--skip secret`.
  # Add your custom kinds here.
  - {apiGroups: [""], resources: [configmaps, serviceaccounts], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list, watch]}
  # To say that a namespace does not exist.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  # Diagnosis. Logs may hold secrets: without that rule, only their last lines are left out.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
