rootward_library(kube
  src/backoff.cpp
  src/environment.cpp
  src/error.cpp
  src/item.cpp
  src/json.cpp
  src/json_fields.cpp
  src/json_framing.cpp
  src/json_text.cpp
  src/log.cpp
  src/object.cpp
  src/strings.cpp
  src/template_digest.cpp
  src/time.cpp
)
target_include_directories(rootward_kube SYSTEM PRIVATE "${ROOTWARD_RAPIDJSON_INCLUDE_DIR}")
target_link_libraries(rootward_kube PUBLIC Threads::Threads PRIVATE ${ROOTWARD_YAML_TARGET})

# g++ 12 cannot see that a moved-from variant's other alternatives are never read.
set_source_files_properties(src/json.cpp src/json_text.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
