rootward_test(runtime_decisions_test SOURCES decisions_test.cpp USES rootward::sdk)
rootward_test(controller_test CLUSTER
  SOURCES context_test.cpp controller_test.cpp
  USES rootward::sdk rootward_test_support)
rootward_test(sidecar_test CLUSTER
  SOURCES flags_test.cpp sidecar_test.cpp
  USES rootward::sdk rootward_test_support prometheus-cpp::pull)
add_dependencies(sidecar_test rootward_cli)
