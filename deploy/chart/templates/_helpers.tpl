{{/* rootward would hash a name that made no valid NAME-metrics, and the rules would then miss it. */}}
{{- define "rootward.name" -}}
{{- $own := ternary .Release.Name (print .Release.Name "-rootward") (contains "rootward" .Release.Name) }}
{{- $name := default $own .Values.fullnameOverride }}
{{- if not (regexMatch "^[a-z]([-a-z0-9]{0,53}[a-z0-9])?$" $name) }}
{{- fail (printf "%q cannot name a Service: set fullnameOverride to at most 55 lower-case letters, digits and '-', starting with a letter" $name) }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "rootward.account" -}}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
{{- fail "serviceAccount.create is false, so set serviceAccount.name" }}
{{- end }}
{{- default (include "rootward.name" .) .Values.serviceAccount.name | quote }}
{{- end }}

{{- define "rootward.selector" -}}
app.kubernetes.io/name: rootward
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "rootward.labels" -}}
{{ include "rootward.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- with .Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* "true" if we track beyond our own namespace, else empty. */}}
{{- define "rootward.wide" -}}
{{- if or .Values.allNamespaces (without (.Values.namespaces | default list) .Release.Namespace) }}true{{ end }}
{{- end }}

{{/* "true" if metrics are secure, else empty. */}}
{{- define "rootward.secure" -}}
{{- if eq (toString .Values.secureMetrics.enabled) "auto" }}
{{- include "rootward.wide" . }}
{{- else if .Values.secureMetrics.enabled }}true{{ end }}
{{- end }}

{{/*
One feature's role and binding. Takes the root context, the feature, its rules as YAML, and a
namespace, which is empty for the whole cluster. Outside our own namespace the name includes ours,
so that releases of one name share nothing.
*/}}
{{- define "rootward.grant" -}}
{{- $root := index . 0 }}
{{- $namespace := index . 3 }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $name := printf "%s-%s" (include "rootward.name" $root) (index . 1) }}
{{- if ne $namespace $root.Release.Namespace }}
{{- $name = printf "%s.%s" $name $root.Release.Namespace }}
{{- end }}
{{- $metadata := dict "name" $name "labels" (include "rootward.labels" $root | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- index . 2 | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "rootward.account" $root }}
    namespace: {{ quote $root.Release.Namespace }}
{{- end }}

{{/* What the schema cannot say in plain words. */}}
{{- define "rootward.check" -}}
{{- if and .Values.allNamespaces .Values.namespaces }}
{{- fail "set namespaces or allNamespaces, not both" }}
{{- end }}
{{- if and .Values.secureMetrics.secretName (not (include "rootward.secure" .)) }}
{{- fail "secureMetrics.secretName needs secureMetrics.enabled" }}
{{- end }}
{{- range $key, $_ := include "rootward.selector" . | fromYaml }}
{{- if hasKey ($.Values.podLabels | default dict) $key }}
{{- fail (printf "podLabels cannot set %s, which selects our Pods" $key) }}
{{- end }}
{{- end }}
{{- range $key, $_ := .Values.commonLabels }}
{{- if regexMatch "^(app.kubernetes.io/(name|instance|version|managed-by)|helm.sh/chart|rootward.io/(name|service))$" $key }}
{{- fail (printf "commonLabels cannot set %s, which the chart or rootward sets" $key) }}
{{- end }}
{{- end }}
{{- range .Values.extraEnv }}
{{- if has .name (list "POD_NAME" "POD_NAMESPACE" "POD_UID") }}
{{- fail (printf "extraEnv cannot set %s, by which rootward finds its Pod" .name) }}
{{- end }}
{{- end }}
{{- if eq (len (pick (.Values.podDisruptionBudget | default dict) "minAvailable" "maxUnavailable")) 2 }}
{{- fail "set podDisruptionBudget.minAvailable or maxUnavailable, not both" }}
{{- end }}
{{- if has (int .Values.guard.port) (list 8383 8384) }}
{{- fail "guard.port cannot be 8383 or 8384, which metrics and probes use" }}
{{- end }}
{{- $values := dict
  "--name" "fullnameOverride" "-n" "namespaces" "--namespace" "namespaces"
  "-A" "allNamespaces" "--all-namespaces" "allNamespaces" "--events" "events.enabled"
  "--service" "service.enabled" "--service-monitor" "serviceMonitor.enabled"
  "--leader-elect" "leaderElection.enabled" "--metrics-secure" "secureMetrics.enabled"
  "--metrics-cert-path" "secureMetrics.secretName" "--guard" "guard.enabled" }}
{{- range .Values.extraArgs }}
{{- $flag := regexFind "^(--[^= ]+|-[^-])" . }}
{{- with get $values $flag }}
{{- fail (printf "extraArgs cannot hold %s, which other objects must agree with: set %s" $flag .) }}
{{- end }}
{{- if eq $flag "--health-probe-bind-address" }}
{{- fail "extraArgs cannot hold --health-probe-bind-address: the probes use port 8384" }}
{{- end }}
{{- if and ($.Values.networkPolicy).enabled (has $flag (list "--metrics-bind-address" "--webhook-bind-address")) }}
{{- fail (printf "extraArgs cannot hold %s, since the NetworkPolicy opens only port 8383 and guard.port" $flag) }}
{{- end }}
{{- if eq $flag "--leader-elect-resource-namespace" }}
{{- fail "extraArgs cannot hold --leader-elect-resource-namespace: the Lease's Role is in the release's namespace" }}
{{- end }}
{{- end }}
{{- end }}
