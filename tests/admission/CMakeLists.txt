rootward_test(admission_test THREADS BUT Rotating.* Reviews.TheLargest*
  SOURCES certificates_test.cpp reviews_test.cpp
  USES rootward::admission rootward::certificates rootward::http rootward_test_support)
rootward_test(admission_cluster_test CLUSTER THREADS
  SOURCES guard_test.cpp webhooks_test.cpp
  USES rootward::admission rootward::http rootward_test_support)
rootward_test(admission_programs_test CLUSTER
  SOURCES limits_test.cpp programs_test.cpp registration_test.cpp
  USES rootward::admission rootward::http rootward::managed rootward_test_support)
add_dependencies(admission_programs_test admission_test_operator rootward_cli sample-operator)

add_executable(admission_test_operator operator_main.cpp)
rootward_configure(admission_test_operator)
target_link_libraries(admission_test_operator PRIVATE rootward::sdk)
