rootward_test(ownerref_test SOURCES decisions_test.cpp USES rootward::managed)
rootward_test(ownerref_cluster_test CLUSTER
  SOURCES walk_test.cpp
  USES rootward::ownerref rootward_test_support)
add_dependencies(ownerref_cluster_test rootward_cli)
