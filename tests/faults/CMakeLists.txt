rootward_test(transport_test THREADS
  SOURCES transport_test.cpp properties_test.cpp size_limits_test.cpp
  USES rootward::http rootward_rollout_private rootward_soak_audit rootward_test_support)
add_dependencies(transport_test rootward_cli)

rootward_test(outage_test CLUSTER
  SOURCES handover_test.cpp outage_test.cpp
  USES rootward::http rootward::rollout rootward_test_support)
add_dependencies(outage_test rootward_cli)
# Sends our libraries' std::chrono::system_clock::now() to the test's, which it can step.
target_link_options(outage_test PRIVATE LINKER:--wrap=_ZNSt6chrono3_V212system_clock3nowEv)
