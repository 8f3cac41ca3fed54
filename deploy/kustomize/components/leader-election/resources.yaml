# It is here so that it is deleted with the rest.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: rootward
  labels: {app.kubernetes.io/name: rootward}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rootward-leader-election
  labels: {app.kubernetes.io/name: rootward}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [rootward]
    verbs: [get, update]
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rootward-leader-election
  labels: {app.kubernetes.io/name: rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-leader-election}
subjects: [{kind: ServiceAccount, name: rootward}]
