{{- include "rootward.check" . }}
{{- $name := include "rootward.name" . }}
{{- $secret := .Values.secureMetrics.secretName }}
{{- /* An upgrade that reuses its values lacks those that its chart did not have. */}}
{{- $port := .Values.guard.port | default 10250 | int }}
{{- $common := .Values.commonLabels | default dict }}
{{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "rootward.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{- include "rootward.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rootward.labels" . | fromYaml | merge (dict) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "rootward.account" . }}
      automountServiceAccountToken: true
      securityContext: {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: rootward
          image: {{ printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - sidecar
            - --name={{ $name }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.allNamespaces }}
            - --all-namespaces
            {{- end }}
            {{- range .Values.track }}
            {{- $kind := print .resource "." .apiGroup | trimSuffix "." }}
            - --track={{ $kind }}
            {{- with .readyWhen }}
            - {{ printf "--ready-when=%s:%s" $kind . | replace "$" "$$" | quote }}
            {{- end }}
            {{- with .failedWhen }}
            - {{ printf "--failed-when=%s:%s" $kind . | replace "$" "$$" | quote }}
            {{- end }}
            {{- end }}
            {{- if not .Values.events.enabled }}
            - --events=false
            {{- end }}
            {{- if not .Values.service.enabled }}
            - --service=false
            {{- end }}
            {{- if not .Values.serviceMonitor.enabled }}
            - --service-monitor=false
            {{- end }}
            {{- range $key, $value := $common }}
            - {{ printf "--service-label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- range $key, $value := merge (dict) (.Values.serviceMonitor.labels | default dict) $common }}
            - {{ printf "--service-monitor-label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- if .Values.leaderElection.enabled }}
            - --leader-elect
            {{- end }}
            {{- if include "rootward.secure" . }}
            - --metrics-secure
            {{- end }}
            {{- with $secret }}
            - --metrics-cert-path=/etc/rootward/metrics
            - --service-monitor-ca-secret={{ . }}
            {{- end }}
            {{- if .Values.guard.enabled }}
            - --guard
            - --webhook-bind-address=:{{ $port }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8383}
            - {name: probes, containerPort: 8384}
            {{- if .Values.guard.enabled }}
            - {name: webhook, containerPort: {{ $port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if .Values.resources }}
          resources: {{- include "rootward.resources" . | nindent 12 }}
          {{- end }}
          securityContext: {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
      {{- with $secret }}
          volumeMounts:
            - {name: metrics-tls, mountPath: /etc/rootward/metrics, readOnly: true}
      volumes:
        - {name: metrics-tls, secret: {secretName: {{ quote . }}}}
      {{- end }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
