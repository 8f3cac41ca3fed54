rootward_library(testing
  src/accounts.cpp
  src/cluster.cpp
  src/container.cpp
  src/control_plane.cpp
  src/host.cpp
  src/node_stand_in.cpp
  src/operators/crash_check.cpp
  src/operators/crash_run.cpp
  src/operators/recorder.cpp
  src/operators/unit.cpp
  src/pki.cpp
  src/pod_events.cpp
  src/pod_failures.cpp
  src/pod_model.cpp
  src/pod_processes.cpp
  src/pod_queue.cpp
  src/process.cpp
  src/prometheus.cpp
  src/scheduling.cpp
  src/service_proxy.cpp
  src/simulated_creation.cpp
  src/simulation.cpp
  src/steering.cpp)
target_link_libraries(rootward_testing
  PUBLIC rootward::sdk
  PRIVATE rootward::http Threads::Threads)
# Unit tests and the crash check run the SDK's own controllers, webhooks and verdicts.
target_include_directories(rootward_testing PRIVATE "${PROJECT_SOURCE_DIR}/sdk/src"
  "${PROJECT_SOURCE_DIR}/admission/src" "${PROJECT_SOURCE_DIR}/rollout/src")

add_executable(rootward-cluster src/main.cpp)
add_executable(rootward::cluster ALIAS rootward-cluster)
rootward_configure(rootward-cluster)
target_link_libraries(rootward-cluster PRIVATE rootward::testing rootward::sdk)

# It spends its time waiting for other programs, so optimising it would only slow the build.
target_compile_options(rootward_testing PRIVATE -O0)
target_compile_options(rootward-cluster PRIVATE -O0)
