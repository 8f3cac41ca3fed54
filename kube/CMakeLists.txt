rootward_library(kube
  src/cache/kind_cache.cpp
  src/cache/known_objects.cpp
  src/cache/task_queue.cpp
  src/cache/watch.cpp
  src/cache/watch_state_machine.cpp
  src/client/call.cpp
  src/client/client.cpp
  src/client/discovery.cpp
  src/client/interception.cpp
  src/client/listing.cpp
  src/client/resource_call.cpp
  src/client/session.cpp
  src/config/config.cpp
  src/config/credentials.cpp
  src/config/exec_plugin.cpp
  src/config/kubeconfig.cpp
  src/events/event_policy.cpp
  src/events/event_recorder.cpp
  src/events/held_events.cpp
  src/json/clean_text.cpp
  src/json/documents.cpp
  src/json/json.cpp
  src/json/json_path.cpp
  src/json/json_text.cpp
  src/json/long_json.cpp
  src/json/long_text.cpp
  src/json/raw_json.cpp
  src/json/yaml.cpp
  src/log.cpp
  src/object/condition.cpp
  src/object/kind.cpp
  src/object/managed_fields.cpp
  src/object/name_syntax.cpp
  src/object/object.cpp
  src/object/selector.cpp
  src/version.cpp
  src/wire/item.cpp
  src/wire/json_fields.cpp
  src/wire/json_framing.cpp
  src/wire/protobuf.cpp
  src/wire/protobuf_fields.cpp
  src/wire/template_digest.cpp
)
target_include_directories(rootward_kube PRIVATE src)
target_include_directories(rootward_kube SYSTEM PRIVATE
  "${ROOTWARD_RAPIDJSON_INCLUDE_DIR}" "${ROOTWARD_PROTOZERO_INCLUDE_DIR}")
target_link_libraries(rootward_kube
  PUBLIC rootward::base Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Boost::headers> rootward::http ${ROOTWARD_YAML_TARGET} ZLIB::ZLIB)
set_source_files_properties(src/version.cpp PROPERTIES
  COMPILE_DEFINITIONS ROOTWARD_VERSION="${PROJECT_VERSION}")

# g++ 12 cannot see that a moved-from variant's other alternatives are never read.
set_source_files_properties(src/json/json.cpp src/json/json_text.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
