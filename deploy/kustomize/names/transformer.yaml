apiVersion: builtin
kind: ReplacementTransformer
metadata: {name: rootward-names}
replacements:
  - source: {kind: ServiceAccount, name: rootward, fieldPath: metadata.namespace}
    targets:
      - select: {kind: ClusterRole, name: rootward-guard-registration.NAMESPACE}
        fieldPaths: [rules.0.resourceNames.0]
        options: {delimiter: ., index: 1}
      - select: {kind: ClusterRole, labelSelector: app.kubernetes.io/name=rootward}
        fieldPaths: [metadata.name]
        options: {delimiter: ., index: 1}
      - select: {kind: ClusterRoleBinding, labelSelector: app.kubernetes.io/name=rootward}
        fieldPaths: [metadata.name, roleRef.name]
        options: {delimiter: ., index: 1}
      - select: {kind: ClusterRoleBinding, labelSelector: app.kubernetes.io/name=rootward}
        fieldPaths: [subjects.0.namespace]
        options: {create: true}
      - select: {kind: ValidatingWebhookConfiguration, labelSelector: rootward.io/name=rootward}
        fieldPaths: [metadata.name]
        options: {delimiter: ., index: 1}
