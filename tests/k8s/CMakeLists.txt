rootward_test(k8s_types_test CLUSTER
  SOURCES apply_test.cpp compiler_test.cpp values_test.cpp
  USES rootward::k8s rootward_test_support)
target_compile_definitions(k8s_types_test PRIVATE "ROOTWARD_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
