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
{{- if and .Values.secureMetrics.secretName (not .Values.secureMetrics.enabled) }}
{{- fail "secureMetrics.secretName needs secureMetrics.enabled" }}
{{- end }}
{{- range $key, $_ := include "rootward.selector" . | fromYaml }}
{{- if hasKey ($.Values.podLabels | default dict) $key }}
{{- fail (printf "podLabels cannot set %s, which selects our Pods" $key) }}
{{- end }}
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
{{- if eq $flag "--leader-elect-resource-namespace" }}
{{- fail "extraArgs cannot hold --leader-elect-resource-namespace: the Lease's Role is in the release's namespace" }}
{{- end }}
{{- end }}
{{- end }}
