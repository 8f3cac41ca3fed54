apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: uploads
  annotations: {{ toJson .Values.claimAnnotations }}
spec:
  storageClassName: {{ .Values.storageClass }}
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: front
  labels: {pool: {{ .Values.balancerPool }}}
  annotations: {{ toJson .Values.balancerAnnotations }}
spec:
  type: LoadBalancer
  allocateLoadBalancerNodePorts: false
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: shop.example.com/v1
kind: Cache
metadata:
  name: sessions
spec:
  engine: {{ .Values.cacheEngine }}
