apiVersion: apps/v1
kind: Deployment
metadata:
  name: sample-operator
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: sample-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sample-operator
    spec:
      serviceAccountName: sample-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: sample-operator:0.1.0  # from the Dockerfile; add your registry
          args:
            - --leader-elect  # even one replica is two during an upgrade
            - --webhook-bind-address=:10250  # a private GKE cluster's API server cannot reach 9443
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          ports:
            - {name: http-metrics, containerPort: 8383}
            - {name: https-webhook, containerPort: 10250}
          livenessProbe:
            httpGet: {path: /healthz, port: 8384}
          readinessProbe:
            httpGet: {path: /readyz, port: 8384}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
