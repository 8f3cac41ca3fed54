rootward_test(kube_documents_test SOURCES documents_test.cpp USES rootward::kube)

rootward_test(credentials_test CLUSTER THREADS BUT Commands.* Kubeconfig.*
  SOURCES credentials_commands_test.cpp credentials_kubeconfig_test.cpp credentials_plugin_test.cpp
    credentials_proxy_test.cpp
  USES rootward::http rootward_test_support OpenSSL::SSL)
add_dependencies(credentials_test rootward_cli)
rootward_test(kube_values_test SOURCES values_test.cpp USES rootward::kube)
rootward_test(json_lifetime_test SOURCES json_lifetime_test.cpp USES rootward::kube)
rootward_test(kube_client_test CLUSTER THREADS SOURCES client_test.cpp USES rootward_test_support)
