apiVersion: v1
clusters:
- cluster:
    certificate-authority: $CA_FILE
    extensions:
    - extension:
        last-update: Mon, 05 Jan 2026 10:11:12 UTC
        provider: minikube.sigs.k8s.io
        version: v1.37.0
      name: cluster_info
    server: $SERVER
  name: minikube
contexts:
- context:
    cluster: minikube
    extensions:
    - extension:
        last-update: Mon, 05 Jan 2026 10:11:12 UTC
        provider: minikube.sigs.k8s.io
        version: v1.37.0
      name: context_info
    namespace: default
    user: minikube
  name: minikube
current-context: minikube
kind: Config
preferences: {}
users:
- name: minikube
  user:
    client-certificate: $FOLDER/rsa-user.crt
    client-key: $FOLDER/rsa-user.key
