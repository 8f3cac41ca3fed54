{{/* A memory quantity, in bytes. */}}
{{- define "rootward.bytes" -}}
{{- $text := toString . }}
{{- $suffix := regexFind "[a-zA-Z]*$" $text }}
{{- $units := dict "" 1 "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12
  "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $bytes := mulf (trimSuffix $suffix $text | float64) (get $units $suffix | default 0) | int64 }}
{{- if le $bytes 0 }}
{{- fail (printf "resources: %q is neither a quantity of memory, such as 64Mi, nor auto" $text) }}
{{- end }}
{{- $bytes }}
{{- end }}

{{/*
The value `resources`, with each memory of "auto" worked out by the rule in docs/performance.md. A
limit is twice the request, and a request is never above a limit that was given.
*/}}
{{- define "rootward.resources" -}}
{{- $resources := deepCopy .Values.resources }}
{{- $mebibyte := 1048576 }}
{{- $namespaces := max 1 (len (.Values.namespaces | default list)) }}
{{- $needed := add 23 (min 4 $namespaces) (div $namespaces 10) (ternary 2 0 .Values.guard.enabled) }}
{{- /* Beside other kinds, the guard has caches of its own. */}}
{{- if and .Values.guard.enabled .Values.track }}{{ $needed = mul 2 $needed }}{{ end }}
{{- $request := ($resources.requests).memory }}
{{- $limit := ($resources.limits).memory }}
{{- if eq (toString $limit) "auto" }}
{{- $requested := 0 }}
{{- if and $request (ne (toString $request) "auto") }}
{{- $requested = divf (include "rootward.bytes" $request) $mebibyte | ceil | int64 }}
{{- end }}
{{- $limit = printf "%dMi" (mul 2 (max $needed $requested)) }}
{{- $_ := set $resources.limits "memory" $limit }}
{{- end }}
{{- if eq (toString $request) "auto" }}
{{- $request = printf "%dMi" $needed }}
{{- if and $limit (lt (include "rootward.bytes" $limit | int64) (mul $needed $mebibyte)) }}
{{- $request = $limit }}
{{- end }}
{{- $_ := set $resources.requests "memory" $request }}
{{- end }}
{{- toYaml $resources }}
{{- end }}
