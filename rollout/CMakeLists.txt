# A new kind needs no line here: its line in the registry makes CMake look again.
file(GLOB kinds src/kinds/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/kinds/registry.cpp)
rootward_library(rollout
  ${kinds}
  src/causes/crash_loop.cpp
  src/causes/describe.cpp
  src/causes/classify_event.cpp
  src/causes/pod_health.cpp
  src/causes/reason_table.cpp
  src/causes/symptom_table.cpp
  src/index/event_cache.cpp
  src/index/object_index.cpp
  src/judge/blockers.cpp
  src/judge/facts.cpp
  src/judge/by_status.cpp
  src/judge/causes_and_advice.cpp
  src/judge/judge.cpp
  src/judge/messages.cpp
  src/judge/kubelet_rejections.cpp
  src/judge/owners.cpp
  src/judge/rules.cpp
  src/judge/timeouts.cpp
  src/kinds/decode/container_status.cpp
  src/kinds/decode/metadata.cpp
  src/kinds/decode/object_kind.cpp
  src/kinds/decode/workload_record.cpp
  src/model/compact_types.cpp
  src/model/rollout.cpp
  src/model/verdict.cpp
  src/report/diagnosis.cpp
  src/report/event_builder.cpp
  src/report/event_names.cpp
  src/report/reporter.cpp
  src/report/summary.cpp
  src/report/tracked_objects.cpp
  src/snapshot/from_cluster.cpp
  src/snapshot/from_documents.cpp
  src/snapshot/snapshot.cpp
  src/status/apply_status_rules.cpp
  src/status/failures.cpp
  src/status/hints_in.cpp
  src/status/json_path.cpp
  src/status/not_understood.cpp
  src/status/read_any_status.cpp
  src/status/signals.cpp
  src/status/status_rule.cpp
  src/status/unanswered_change.cpp
  src/status/vocabulary.cpp
  src/tracker/cache_view.cpp
  src/tracker/history.cpp
  src/tracker/inferred_history.cpp
  src/tracker/kind_finder.cpp
  src/tracker/listener.cpp
  src/tracker/owner_cache.cpp
  src/tracker/rollout_store.cpp
  src/tracker/tracker.cpp
  src/tracker/watch_health.cpp
  src/tracker/watches.cpp
)
target_include_directories(rootward_rollout PRIVATE src)
target_link_libraries(rootward_rollout PUBLIC rootward::kube PRIVATE rootward::ownerref $<BUILD_INTERFACE:Boost::headers>)

# For tests and benchmarks of its private parts.
add_library(rootward_rollout_private INTERFACE)
target_include_directories(rootward_rollout_private INTERFACE src)
target_link_libraries(rootward_rollout_private INTERFACE rootward::rollout Boost::headers)
