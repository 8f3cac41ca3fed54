rootward_test(series_test SOURCES series_test.cpp
  USES rootward::http rootward::metrics rootward_rollout_private)
target_include_directories(series_test PRIVATE ../../metrics/src)
rootward_test(service_test CLUSTER THREADS
  SOURCES ensure_service_test.cpp service_keeper_test.cpp
  USES rootward::metrics rootward_test_support)
rootward_test(service_sidecar_test CLUSTER
  SOURCES service_sidecar_test.cpp
  USES rootward_test_support)
add_dependencies(service_sidecar_test rootward_cli)
rootward_test(secure_metrics_test CLUSTER THREADS
  SOURCES secure_test.cpp
  USES rootward::http rootward::metrics rootward_test_support)
add_dependencies(secure_metrics_test rootward_cli)
