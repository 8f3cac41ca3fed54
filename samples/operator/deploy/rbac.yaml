# All that the sample operator may do, in its own namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sample-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sample-operator
rules:
  # Judging rollouts. `get` is for the walk from our own Pod to its root owner.
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [statefulsets, daemonsets, controllerrevisions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # The metrics Service. Changing an object's owner counts as deleting it.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [sample-operator-metrics]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    resourceNames: [sample-operator-metrics]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sample-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sample-operator
subjects:
  - kind: ServiceAccount
    name: sample-operator
