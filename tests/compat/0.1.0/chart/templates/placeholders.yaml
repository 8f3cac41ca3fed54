{{- /* rootward fills these in. Our Deployment does not own them, so the release does. */}}
{{- $name := include "rootward.name" . }}
{{- if .Values.leaderElection.enabled }}
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "rootward.labels" . | nindent 4 }}
{{- end }}
{{- if .Values.guard.enabled }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}-webhook.{{ .Release.Namespace }}
  labels: {{- include "rootward.labels" . | nindent 4 }}
    rootward.io/name: {{ quote $name }}
{{- end }}
