rootward_library(sdk
  src/controller/cache.cpp
  src/controller/cache_reader.cpp
  src/controller/children.cpp
  src/controller/context.cpp
  src/controller/controller.cpp
  src/controller/controller_cache.cpp
  src/controller/controller_set.cpp
  src/controller/finalizers.cpp
  src/controller/reconcile_call.cpp
  src/controller/schedule.cpp
  src/controller/shared_cache.cpp
  src/controller/definition.cpp
  src/controller/status_merge.cpp
  src/controller/status_writer.cpp
  src/controller/work_queue.cpp
  src/election/election.cpp
  src/election/lease_name.cpp
  src/election/lease_state_machine.cpp
  src/flags/operator_flags.cpp
  src/flags/parser.cpp
  src/operator.cpp
  src/runtime/exit_timer.cpp
  src/runtime/probes.cpp
  src/runtime/run_as_leader.cpp
  src/runtime/runtime.cpp
  src/runtime/runtime_metrics.cpp
  src/runtime/signals.cpp
  src/runtime/webhooks.cpp
  src/settings.cpp
)
target_include_directories(rootward_sdk PRIVATE src)
target_link_libraries(rootward_sdk PUBLIC rootward::admission rootward::metrics
  PRIVATE rootward::certificates rootward::http rootward::managed)
