# Measurements, never tests: they run only on request. See docs/performance.md.
add_executable(guard-bench guard.cpp)
rootward_configure(guard-bench)
target_link_libraries(guard-bench PRIVATE rootward::admission rootward::http rootward::testing)

find_package(benchmark CONFIG REQUIRED)
add_executable(steps-bench steps.cpp)
rootward_configure(steps-bench)
target_compile_definitions(steps-bench PRIVATE ROOTWARD_BENCH_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_include_directories(steps-bench PRIVATE "${PROJECT_SOURCE_DIR}" ../admission/src ../metrics/src)
target_link_libraries(steps-bench PRIVATE
  rootward::admission rootward::http rootward::sdk rootward_rollout_private
  prometheus-cpp::core benchmark::benchmark_main)
