rootward_test(runtime_decisions_test SOURCES decisions_test.cpp USES rootward::sdk)
rootward_test(controller_test CLUSTER THREADS
  SOURCES context_test.cpp controller_test.cpp tutorial_test.cpp
  USES rootward::sdk rootward_test_support)
rootward_test(sidecar_test CLUSTER
  SOURCES flags_test.cpp sidecar_test.cpp
  USES rootward::http rootward::sdk rootward_test_support prometheus-cpp::pull)
add_dependencies(sidecar_test rootward_cli)
add_dependencies(controller_test tutorial-operator)
if(ROOTWARD_BUILD_SAMPLES)
  rootward_test(election_test CLUSTER THREADS
    SOURCES election_test.cpp
    USES rootward::sdk rootward_test_support)
  add_dependencies(election_test rootward_cli sample-operator)
endif()
