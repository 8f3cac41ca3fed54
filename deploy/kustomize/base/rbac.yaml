# One role for each feature. docs/reference/rbac.md says what each rule is for.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rootward}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rootward-tracking}
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rootward-tracking}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-tracking}
subjects: [{kind: ServiceAccount, name: rootward}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rootward-events}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rootward-events}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-events}
subjects: [{kind: ServiceAccount, name: rootward}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rootward-identity}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [rootward], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rootward-identity}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-identity}
subjects: [{kind: ServiceAccount, name: rootward}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rootward-service}
rules:
  - apiGroups: [""]
    resources: [services]
    resourceNames: [rootward-metrics]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rootward-service}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-service}
subjects: [{kind: ServiceAccount, name: rootward}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rootward-service-monitor}
rules:
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    resourceNames: [rootward-metrics]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rootward-service-monitor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-service-monitor}
subjects: [{kind: ServiceAccount, name: rootward}]
