rootward_test(status_test CLUSTER
  SOURCES field_cases_test.cpp saved_objects_test.cpp status_cluster_test.cpp status_files_test.cpp
  USES rootward::rollout rootward_test_support)
add_dependencies(status_test rootward_cli)
target_sources(status_test PRIVATE completion_test.cpp)

rootward_test(status_watch_test CLUSTER
  SOURCES status_watch_test.cpp
  USES rootward::http rootward_cli_status rootward_test_support)
add_dependencies(status_watch_test rootward_cli)

foreach(name pins evidence)
  rootward_test(status_${name}_test CLUSTER SOURCES status_${name}_test.cpp USES rootward_test_support)
  add_dependencies(status_${name}_test rootward_cli)
endforeach()

rootward_test(status_release_test CLUSTER
  SOURCES release_kinds_test.cpp release_naming_test.cpp release_verdict_test.cpp
  USES rootward_test_support)
add_dependencies(status_release_test rootward_cli)

rootward_test(progress_view_test SOURCES progress_view_test.cpp USES rootward_cli_status rootward_rollout_private)

add_test(NAME init
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/init_test.sh" "${PROJECT_BINARY_DIR}" "${PROJECT_VERSION}")
set_tests_properties(init PROPERTIES TIMEOUT 900 LABELS unit)
