rootward_test(runtime_decisions_test SOURCES decisions_test.cpp USES rootward::sdk)
rootward_test(controller_test CLUSTER
  SOURCES context_test.cpp controller_test.cpp tutorial_test.cpp
  USES rootward::sdk rootward_test_support)
rootward_test(sidecar_test CLUSTER
  SOURCES flags_test.cpp sidecar_test.cpp
  USES rootward::http rootward::sdk rootward_test_support prometheus-cpp::pull)
add_dependencies(sidecar_test rootward_cli)
add_dependencies(controller_test tutorial-operator)
if(ROOTWARD_BUILD_SAMPLES)
  rootward_test(election_test CLUSTER
    SOURCES election_test.cpp
    USES rootward::sdk rootward_test_support)
  add_dependencies(election_test rootward_cli sample-operator)
endif()

# The manual's examples. One is a program; the rest only have to compile.
include("${PROJECT_SOURCE_DIR}/cmake/Examples.cmake")
rootward_extract_examples("${PROJECT_SOURCE_DIR}/docs/tutorial.md" tutorial)
rootward_extract_examples("${PROJECT_SOURCE_DIR}/docs/sdk.md" sdk)
rootward_extract_examples("${PROJECT_SOURCE_DIR}/docs/events.md" events)
rootward_extract_examples("${PROJECT_SOURCE_DIR}/docs/admission.md" admission)
add_executable(tutorial-operator "${CMAKE_CURRENT_BINARY_DIR}/tutorial_program.cpp")
add_library(manual_snippets OBJECT
  "${CMAKE_CURRENT_BINARY_DIR}/tutorial_snippets.cpp" "${CMAKE_CURRENT_BINARY_DIR}/sdk_snippets.cpp"
  "${CMAKE_CURRENT_BINARY_DIR}/events_snippets.cpp" "${CMAKE_CURRENT_BINARY_DIR}/admission_program.cpp")
foreach(target tutorial-operator manual_snippets)
  rootward_configure(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE rootward::sdk)
endforeach()
target_link_libraries(manual_snippets PRIVATE rootward::testing)
