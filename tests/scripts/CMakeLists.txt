rootward_test(scripts_test SOURCES scripts_test.cpp USES rootward_test_support rootward::http)

add_test(NAME demo COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh" "${PROJECT_BINARY_DIR}/bin")
add_test(NAME demo_keep COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh" "${PROJECT_BINARY_DIR}/bin" --keep)
set_tests_properties(demo demo_keep PROPERTIES TIMEOUT 900 COST 200 LABELS cluster)

add_test(NAME test_pool COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/pool_test.sh")
set_tests_properties(test_pool PROPERTIES TIMEOUT 900 LABELS unit)
