rootward_test(sample_test CLUSTER SOURCES app_test.cpp scale_test.cpp USES rootward::testing)
add_dependencies(sample_test sample-operator)
target_compile_definitions(sample_test PRIVATE
  SAMPLE_PROGRAM="$<TARGET_FILE:sample-operator>"
  SAMPLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/..")
