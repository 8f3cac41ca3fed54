rootward_test(admission_test
  SOURCES certificates_test.cpp reviews_test.cpp
  USES rootward::admission rootward::http rootward_test_support)
rootward_test(admission_cluster_test CLUSTER
  SOURCES guard_test.cpp webhooks_test.cpp
  USES rootward::admission rootward::http rootward_test_support)
