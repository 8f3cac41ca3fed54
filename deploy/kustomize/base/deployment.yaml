apiVersion: apps/v1
kind: Deployment
metadata: {name: rootward}
spec:
  replicas: 1
  template:
    spec:
      serviceAccountName: rootward
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rootward
          image: rootward:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - sidecar
            - --name=rootward
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          ports:
            - {name: metrics, containerPort: 8383}
            - {name: probes, containerPort: 8384}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          # Enough for 2,000 workloads with 6,000 Pods. docs/performance.md has the rule.
          resources:
            requests: {cpu: 10m, memory: 24Mi}
            limits: {memory: 48Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
