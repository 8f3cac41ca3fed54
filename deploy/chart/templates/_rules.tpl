{{/* The RBAC rules of each feature. A test keeps them equal to those of deploy/kustomize. */}}

{{- define "rootward.rules.tracking" }}
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions]
  verbs: [list, watch]
- {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
{{- include "rootward.rules.cluster-tracking" . }}
{{- end }}

{{/* For entries of `track`. Each is read as an owner too, and so is a Job's CronJob. */}}
{{- define "rootward.rules.cluster-tracking" }}
{{- range . }}
- {apiGroups: [{{ quote .apiGroup }}], resources: [{{ quote .resource }}], verbs: [get, list, watch]}
{{- if and (eq .apiGroup "batch") (eq .resource "jobs") }}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
{{- end }}
{{- end }}
{{- end }}

{{- define "rootward.rules.definitions" }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: {{ toJson . }}
  verbs: [get]
{{- end }}

{{- define "rootward.rules.events" }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "rootward.rules.cluster-events" }}
- {apiGroups: [""], resources: [events], verbs: [create, list]}
{{- end }}

{{- define "rootward.rules.owners" }}
{{- range . }}
- {apiGroups: [{{ quote .apiGroup }}], resources: [{{ quote .resource }}], verbs: [get]}
{{- end }}
{{- end }}

{{- define "rootward.rules.identity" }}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [apps], resources: [replicasets], verbs: [get]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ quote . }}], verbs: [get]}
{{- end }}

{{- define "rootward.rules.service" }}
- apiGroups: [""]
  resources: [services]
  resourceNames: [{{ . }}-metrics]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}

{{- define "rootward.rules.service-monitor" }}
- apiGroups: [monitoring.coreos.com]
  resources: [servicemonitors]
  resourceNames: [{{ . }}-metrics]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}

{{- define "rootward.rules.leader-election" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote . }}]
  verbs: [get, update]
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
{{- end }}

{{- define "rootward.rules.secure-metrics" }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}

{{- define "rootward.rules.metrics-certificate" }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ . }}-webhook]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}

{{- define "rootward.rules.guard" }}
- apiGroups: [""]
  resources: [secrets, services]
  resourceNames: [{{ . }}-webhook]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}

{{/* No `create`: a replica would put back the configuration that uninstalling has just deleted. */}}
{{- define "rootward.rules.guard-registration" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [{{ . }}]
  verbs: [get, list, watch, patch]
{{- end }}
