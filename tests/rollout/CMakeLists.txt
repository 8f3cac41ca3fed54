rootward_test(rollout_verdict_test
  SOURCES any_status_test.cpp built_in_kinds_test.cpp cases_test.cpp causes_test.cpp
          event_order_test.cpp index_test.cpp inferred_history_test.cpp
          rollout_store_test.cpp rules_test.cpp status_rule_test.cpp
  USES rootward_rollout_private rootward_test_support)
rootward_test(protobuf_test CLUSTER
  SOURCES protobuf_test.cpp
  USES rootward::metrics rootward_rollout_private rootward_test_support)
rootward_test(tracker_test CLUSTER THREADS
  SOURCES relapse_test.cpp tracker_test.cpp
  USES rootward::rollout rootward_test_support)
rootward_test(reporter_test CLUSTER THREADS
  SOURCES diagnosis_test.cpp reporter_test.cpp
  USES rootward::metrics rootward_rollout_private rootward_test_support)
