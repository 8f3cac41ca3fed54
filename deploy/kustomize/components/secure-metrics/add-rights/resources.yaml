apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rootward-secure-metrics.NAMESPACE
  labels: {app.kubernetes.io/name: rootward}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rootward-secure-metrics.NAMESPACE
  labels: {app.kubernetes.io/name: rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rootward-secure-metrics.NAMESPACE}
subjects: [{kind: ServiceAccount, name: rootward}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rootward-metrics-certificate
  labels: {app.kubernetes.io/name: rootward}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [rootward-webhook]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rootward-metrics-certificate
  labels: {app.kubernetes.io/name: rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-metrics-certificate}
subjects: [{kind: ServiceAccount, name: rootward}]
