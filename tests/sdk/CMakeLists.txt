rootward_test(runtime_decisions_test SOURCES decisions_test.cpp USES rootward::sdk)
rootward_test(controller_test CLUSTER
  SOURCES context_test.cpp controller_test.cpp
  USES rootward::sdk rootward_test_support)
