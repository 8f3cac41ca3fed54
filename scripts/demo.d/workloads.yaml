# On the local cluster, an image's name says how its Pod behaves: see docs/operators/testing.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {testing.rootward.io/delay: 2s}
    spec:
      containers:
        - name: web
          image: rootward.test/healthy:v1
          readinessProbe: {httpGet: {path: /readyz, port: 8080}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 2
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
        - name: db
          image: rootward.test/healthy:v1
          readinessProbe: {tcpSocket: {port: 5432}}
