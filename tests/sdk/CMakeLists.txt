rootward_test(runtime_decisions_test
  SOURCES conversion_test.cpp decisions_test.cpp helpers_test.cpp kind_cache_test.cpp print_test.cpp
          unit_harness_test.cpp
  USES rootward::sdk rootward::testing)
add_test(NAME compile_errors
  COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/compile_errors_test.py" "${CMAKE_CXX_COMPILER}")
set_tests_properties(compile_errors PROPERTIES TIMEOUT 900 LABELS unit)
rootward_test(controller_test CLUSTER THREADS BUT CrashCheck.* Plan.* Tutorial.*
  SOURCES controller_test.cpp crash_check_test.cpp finalizer_test.cpp owned_objects_test.cpp
          plan_test.cpp prune_test.cpp restart_test.cpp drift_repair_test.cpp
          status_writes_test.cpp tutorial_test.cpp
          children_elsewhere_test.cpp explanations_test.cpp triggers_test.cpp
  USES rootward::sdk rootward_test_support)
rootward_test(safety_test CLUSTER THREADS BUT Recipe* Typed.* Versioned.*
  SOURCES deletion_test.cpp failures_test.cpp recipes_test.cpp shared_cache_test.cpp
          typed_test.cpp versions_test.cpp writers_test.cpp
  USES rootward::sdk rootward_test_support)
if(NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=thread")
  add_dependencies(safety_test rootward_cli)  # for Versioned.*
endif()
# recipes_test.cpp runs the code that the manual shows.
include("${PROJECT_SOURCE_DIR}/cmake/Examples.cmake")
rootward_extract_examples("${PROJECT_SOURCE_DIR}/docs/operators/recipes.md" docs_recipes recipes)
file(CONFIGURE OUTPUT recipes_page.hpp CONTENT "@recipes@" @ONLY)
target_include_directories(safety_test PRIVATE ../../sdk/src "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(runtime_decisions_test PRIVATE ../../sdk/src)
rootward_test(sidecar_test CLUSTER
  SOURCES flags_test.cpp sidecar_test.cpp tracked_kinds_test.cpp
  USES rootward::http rootward::sdk rootward_test_support prometheus-cpp::pull)
add_executable(planning-operator planning_operator.cpp)
rootward_configure(planning-operator)
target_compile_options(planning-operator PRIVATE -O0)
target_link_libraries(planning-operator PRIVATE rootward::sdk)
add_dependencies(controller_test planning-operator)
add_dependencies(sidecar_test rootward_cli)
add_dependencies(controller_test tutorial-operator)
if(ROOTWARD_BUILD_SAMPLES)
  rootward_test(election_test CLUSTER THREADS
    SOURCES election_test.cpp
    USES rootward::sdk rootward_test_support)
  add_executable(blocked-operator blocked_operator.cpp)
  rootward_configure(blocked-operator)
  target_compile_options(blocked-operator PRIVATE -O0)
  target_link_libraries(blocked-operator PRIVATE rootward::sdk)
  add_dependencies(election_test blocked-operator rootward_cli sample-operator)
endif()
