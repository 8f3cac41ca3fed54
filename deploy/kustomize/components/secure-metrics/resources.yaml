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
