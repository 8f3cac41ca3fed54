{{- $name := include "rootward.name" . }}
{{- $labels := include "rootward.labels" . | fromYaml }}
{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $spec := $.Files.Get "files/alerts.yaml" | fromYaml }}
{{- if .runbookUrl }}
{{- $page := .runbookUrl }}
{{- range $spec.groups }}
{{- range .rules }}
{{- if .alert }}{{ $_ := set .annotations "runbook_url" (printf "%s#%s" $page (lower .alert)) }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $name }}
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) $labels | toYaml | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) $labels | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data: {{- dict "rootward.json" ($.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
{{- end }}
