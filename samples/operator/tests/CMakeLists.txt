find_package(GTest CONFIG REQUIRED)

# One ctest entry for each program, so that its tests share a cluster.
foreach(name unit_test quick_test app_test safety_test scale_test)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE
    sample-controllers rootward::testing GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE
    SAMPLE_PROGRAM="$<TARGET_FILE:sample-operator>" SAMPLE_FOLDER="${PROJECT_SOURCE_DIR}")
  add_dependencies(${name} sample-operator)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
