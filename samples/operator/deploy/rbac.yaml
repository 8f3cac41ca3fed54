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
  # Apps.
  - apiGroups: [samples.rootward.io]
    resources: [apps]
    verbs: [get, list, watch]
  - apiGroups: [samples.rootward.io]
    resources: [apps/status]
    verbs: [patch]
  # On OpenShift and the like, without this `kubectl delete --cascade=foreground` does not wait.
  - apiGroups: [samples.rootward.io]
    resources: [apps/finalizers]
    verbs: [update]
  # What Apps own, and the metrics Service.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  # Judging rollouts. `get` is for the walk from our own Pod to its root owner.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, controllerrevisions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  # Writing Events, and forwarding those of Pods.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, patch]
  # Leader election. RBAC cannot hold `create` to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sample-operator]
    verbs: [get, update]
  # The webhooks' certificates. Registering them takes webhook-rbac.yaml too.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [sample-operator-webhook]
    verbs: [get, list, watch, create, patch, delete]
  # The ServiceMonitor. Changing an object's owner counts as deleting it.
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
