apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: $CA_DATA
    server: $SERVER
  name: shop
contexts:
- context:
    cluster: shop
    user: ada@example.com
  name: shop
current-context: shop
kind: Config
preferences: {}
users:
- name: ada@example.com
  user:
    auth-provider:
      config:
        client-id: kubernetes
        id-token: $TOKEN
        idp-issuer-url: $SERVER
      name: oidc
