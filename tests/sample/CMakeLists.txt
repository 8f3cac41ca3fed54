# The sample's tests, built as ours are. Its own CMake files serve a copy that stands alone.
set(sample "${PROJECT_SOURCE_DIR}/samples/operator")
rootward_test(sample_test CLUSTER
  SOURCES "${sample}/tests/app_test.cpp" "${sample}/tests/safety_test.cpp"
          "${sample}/tests/unit_test.cpp"
  USES sample-controllers rootward::testing)
if(NOT ROOTWARD_SANITIZED)
  target_sources(sample_test PRIVATE "${sample}/tests/scale_test.cpp")
endif()
add_dependencies(sample_test sample-operator)

add_test(NAME sample_manifests
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/manifests_test.sh" "$<TARGET_FILE:sample-operator>" "${sample}")
set_tests_properties(sample_manifests PROPERTIES TIMEOUT 900 LABELS unit)

# tests/package runs this one. The target tells lint how it compiles.
add_library(sample_quick_test OBJECT EXCLUDE_FROM_ALL "${sample}/tests/quick_test.cpp")
rootward_configure(sample_quick_test)
target_link_libraries(sample_quick_test PRIVATE rootward::testing GTest::gtest)

foreach(target sample_test sample_quick_test)
  target_compile_definitions(${target} PRIVATE
    SAMPLE_PROGRAM="$<TARGET_FILE:sample-operator>" SAMPLE_FOLDER="${sample}")
endforeach()
