rootward_test(service_test CLUSTER
  SOURCES ensure_service_test.cpp service_keeper_test.cpp
  USES rootward::metrics rootward_test_support)
