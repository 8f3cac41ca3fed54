{{- range $name, $kind := dict "web" "Deployment" "worker" "Deployment" "db" "StatefulSet" }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
spec:
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      containers:
        - name: {{ $name }}
          image: rootward.test/{{ get $.Values.images $name }}:v1
          readinessProbe: {tcpSocket: {port: 8080}}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: rootward.test/{{ .Values.images.migrate }}:v1
