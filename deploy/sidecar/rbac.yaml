# The rights that patch.yaml needs. Replace my-operator with the name of your Deployment, and
# my-account with its service account. Every container of the Pod shares them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: my-operator-rootward}
rules:
  # Verdicts.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  # Writing Events. Not needed with --events=false.
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # The walk from our own Pod to its root owner.
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [my-operator], verbs: [get]}
  # The metrics Service. Not needed with --service=false.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [my-operator-metrics]
    verbs: [get, list, watch, create, patch, delete]
  # Not needed with --service=false or --service-monitor=false.
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    resourceNames: [my-operator-metrics]
    verbs: [get, list, watch, create, patch, delete]
  # Add `get` on each kind that owns workloads, such as your operator's own, unless its account
  # has that already.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: my-operator-rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: my-operator-rootward}
subjects: [{kind: ServiceAccount, name: my-account}]
