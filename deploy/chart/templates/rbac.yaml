{{- $name := include "rootward.name" . }}
{{- $own := .Release.Namespace }}
{{- $secure := include "rootward.secure" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "rootward.account" . }}
  namespace: {{ quote $own }}
  labels: {{- include "rootward.labels" . | nindent 4 }}
{{- end }}

{{- $tracked := .Values.namespaces | default (list $own) }}
{{- if .Values.allNamespaces }}{{ $tracked = list "" }}{{ end }}
{{- $owners := list }}
{{- $clusterOwners := list }}
{{- range .Values.rbac.owners }}
{{- if .clusterScoped }}{{ $clusterOwners = append $clusterOwners . }}
{{- else }}{{ $owners = append $owners . }}{{ end }}
{{- end }}
{{- $kinds := list }}
{{- $clusterKinds := list }}
{{- $definitions := list }}
{{- range .Values.track }}
{{- if .clusterScoped }}{{ $clusterKinds = append $clusterKinds . }}
{{- else }}{{ $kinds = append $kinds . }}{{ end }}
{{- if contains "." .apiGroup }}{{ $definitions = append $definitions (print .resource "." .apiGroup) }}{{ end }}
{{- end }}

{{- /* Each is a feature, whether it is on, where, and what its rules are made from. */}}
{{- $features := list
  (list "tracking" true $tracked $kinds)
  (list "cluster-tracking" $clusterKinds (list "") $clusterKinds)
  (list "definitions" (and $definitions (or .Values.allNamespaces $secure $clusterKinds)) (list "") $definitions)
  (list "owners" $owners $tracked $owners)
  (list "cluster-owners" $clusterOwners (list "") $clusterOwners)
  (list "events" .Values.events.enabled $tracked "")
  (list "cluster-events" (and .Values.events.enabled (or $clusterOwners $clusterKinds) (not .Values.allNamespaces)) (list "default") "")
  (list "identity" true (list $own) $name)
  (list "service" .Values.service.enabled (list $own) $name)
  (list "service-monitor" (and .Values.service.enabled .Values.serviceMonitor.enabled) (list $own) $name)
  (list "leader-election" .Values.leaderElection.enabled (list $own) $name)
  (list "secure-metrics" $secure (list "") "")
  (list "metrics-certificate" (and $secure (not .Values.secureMetrics.secretName)) (list $own) $name)
  (list "guard" .Values.guard.enabled (list $own) $name)
  (list "guard-registration" .Values.guard.enabled (list "") (printf "%s-webhook.%s" $name $own)) }}
{{- range $features }}
{{- if and $.Values.rbac.create (index . 1) }}
{{- $feature := first . }}
{{- $rules := include (print "rootward.rules." ($feature | replace "cluster-owners" "owners")) (last .) }}
{{- range index . 2 }}
{{- include "rootward.grant" (list $ $feature $rules .) }}
{{- end }}
{{- end }}
{{- end }}
