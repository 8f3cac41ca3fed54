# A custom resource to stand above the operator, as an installer's would.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: installations.demo.rootward.io
spec:
  group: demo.rootward.io
  names: {kind: Installation, plural: installations}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: read-installations
rules:
  - apiGroups: [demo.rootward.io]
    resources: [installations]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: read-installations
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-installations}
subjects:
  - {kind: ServiceAccount, name: sample-operator}
