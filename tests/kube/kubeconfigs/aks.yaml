apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: $CA_DATA
    server: $SERVER
  name: shop
contexts:
- context:
    cluster: shop
    user: clusterUser_shop-group_shop
  name: shop
current-context: shop
kind: Config
preferences: {}
users:
- name: clusterUser_shop-group_shop
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args:
      - get-token
      - --environment
      - AzurePublicCloud
      - --server-id
      - 00000000-1111-2222-3333-444444444444
      - --login
      - devicecode
      command: kubelogin
      env: null
      installHint: |2

        kubelogin is not installed.

        Run: az aks install-cli
      provideClusterInfo: false
