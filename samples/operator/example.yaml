# On rootward's local cluster, an image's name says how its Pods behave.
# See docs/operators/testing.md.
apiVersion: samples.rootward.io/v1
kind: App
metadata:
  name: store
spec:
  processes:
    - name: web
      image: rootward.test/healthy:v1
      replicas: 2
      port: 8080
    - name: worker
      type: StatefulSet
      image: rootward.test/healthy:v1
      volumeMounts:
        - {name: data, mountPath: /data}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 1Gi}
