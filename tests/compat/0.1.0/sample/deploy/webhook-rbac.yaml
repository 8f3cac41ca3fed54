# The sample operator's only rights outside its namespace: its own two webhook configurations.
#   sed s/NAMESPACE/shop/ webhook-rbac.yaml | kubectl apply -f -
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sample-operator-webhook.NAMESPACE
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [sample-operator-webhook.NAMESPACE]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sample-operator-webhook.NAMESPACE
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sample-operator-webhook.NAMESPACE
subjects:
  - kind: ServiceAccount
    name: sample-operator
    namespace: NAMESPACE
