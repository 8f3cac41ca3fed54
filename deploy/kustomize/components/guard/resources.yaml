# rootward fills this in. It is here so that it is deleted with the rest.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: rootward-webhook.NAMESPACE
  labels: {app.kubernetes.io/name: rootward, rootward.io/name: rootward}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rootward-guard
  labels: {app.kubernetes.io/name: rootward}
rules:
  - apiGroups: [""]
    resources: [secrets, services]
    resourceNames: [rootward-webhook]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rootward-guard
  labels: {app.kubernetes.io/name: rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rootward-guard}
subjects: [{kind: ServiceAccount, name: rootward}]
---
# No `create`: a replica would put back the configuration that uninstalling has just deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rootward-guard-registration.NAMESPACE
  labels: {app.kubernetes.io/name: rootward}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [rootward-webhook.NAMESPACE]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rootward-guard-registration.NAMESPACE
  labels: {app.kubernetes.io/name: rootward}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rootward-guard-registration.NAMESPACE}
subjects: [{kind: ServiceAccount, name: rootward}]
