rootward_library(kube
  src/backoff.cpp
  src/cache/kind_cache.cpp
  src/cache/known_objects.cpp
  src/call.cpp
  src/client.cpp
  src/condition.cpp
  src/config.cpp
  src/credentials.cpp
  src/discovery.cpp
  src/documents.cpp
  src/environment.cpp
  src/error.cpp
  src/event_policy.cpp
  src/event_recorder.cpp
  src/exec_plugin.cpp
  src/held_events.cpp
  src/item.cpp
  src/json.cpp
  src/json_fields.cpp
  src/json_framing.cpp
  src/json_path.cpp
  src/json_text.cpp
  src/kind.cpp
  src/kubeconfig.cpp
  src/listing.cpp
  src/log.cpp
  src/managed_fields.cpp
  src/object.cpp
  src/protobuf.cpp
  src/protobuf_fields.cpp
  src/resource_call.cpp
  src/selector.cpp
  src/session.cpp
  src/strings.cpp
  src/template_digest.cpp
  src/time.cpp
  src/version.cpp
  src/watch.cpp
  src/watch_plan.cpp
  src/yaml.cpp
)
target_include_directories(rootward_kube PRIVATE src)
target_include_directories(rootward_kube SYSTEM PRIVATE
  "${ROOTWARD_RAPIDJSON_INCLUDE_DIR}" "${ROOTWARD_PROTOZERO_INCLUDE_DIR}")
target_link_libraries(rootward_kube PUBLIC Threads::Threads PRIVATE rootward::http ${ROOTWARD_YAML_TARGET})
set_source_files_properties(src/version.cpp PROPERTIES
  COMPILE_DEFINITIONS ROOTWARD_VERSION="${PROJECT_VERSION}")

# g++ 12 cannot see that a moved-from variant's other alternatives are never read.
set_source_files_properties(src/json.cpp src/json_text.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
