# What `helm get manifest` or `kustomize build` might print.
apiVersion: v1
kind: ConfigMap
metadata:
  name: checkout
data: {currency: EUR}
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
spec:
  selector: {app: checkout}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
        - name: checkout
          image: rootward.test/healthy:v1
          readinessProbe: {tcpSocket: {port: 8080}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        testing.rootward.io/delay: 1s
        testing.rootward.io/log: 'ERROR: column "total" of relation "orders" already exists'
    spec:
      serviceAccountName: migrate
      restartPolicy: Never
      containers:
        - name: migrate
          image: rootward.test/exiting:v1
