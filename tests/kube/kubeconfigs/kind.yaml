apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: $CA_DATA
    server: $SERVER
  name: kind-kind
contexts:
- context:
    cluster: kind-kind
    user: kind-kind
  name: kind-kind
current-context: kind-kind
kind: Config
preferences: {}
users:
- name: kind-kind
  user:
    client-certificate-data: $RSA_CERTIFICATE
    client-key-data: $RSA_KEY
