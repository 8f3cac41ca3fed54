rootward_test(cluster_test CLUSTER
  SOURCES cluster_test.cpp host_test.cpp kubelet_test.cpp node_test.cpp scheduler_test.cpp
  USES rootward_test_support rootward::rollout)
add_dependencies(cluster_test rootward-cluster cluster_test_server)

add_executable(cluster_test_server server_main.cpp)
rootward_configure(cluster_test_server)
target_link_libraries(cluster_test_server PRIVATE rootward::http rootward::testing)
