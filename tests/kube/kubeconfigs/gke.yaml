apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: $CA_DATA
    server: $SERVER
  name: gke_shop-123_europe-west1_shop
contexts:
- context:
    cluster: gke_shop-123_europe-west1_shop
    user: gke_shop-123_europe-west1_shop
  name: gke_shop-123_europe-west1_shop
current-context: gke_shop-123_europe-west1_shop
kind: Config
preferences: {}
users:
- name: gke_shop-123_europe-west1_shop
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args: null
      command: gke-gcloud-auth-plugin
      env: null
      installHint: Install gke-gcloud-auth-plugin, a component of gcloud, by following
        the steps in its documentation
      interactiveMode: IfAvailable
      provideClusterInfo: true
