set(targets json protobuf documents values exchange http2 admission typed objects)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)

add_library(rootward_fuzz_targets STATIC ${sources} ../../cli/src/completion/typed_line.cpp)
rootward_configure(rootward_fuzz_targets)
target_include_directories(rootward_fuzz_targets PUBLIC "${PROJECT_SOURCE_DIR}"
  PRIVATE ../../admission/src ../../http/src ../../sdk/src "${ROOTWARD_NGHTTP2_INCLUDE_DIR}")
target_link_libraries(rootward_fuzz_targets
  PUBLIC rootward::admission rootward::http rootward::sdk rootward_rollout_private
  PRIVATE rootward::managed rootward_cli_status)

if(ROOTWARD_FUZZ)
  foreach(target IN LISTS targets)
    add_executable(fuzz_${target} entry.cpp)
    rootward_configure(fuzz_${target})
    target_compile_definitions(fuzz_${target} PRIVATE ROOTWARD_FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE rootward_fuzz_targets)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  target_compile_options(rootward_fuzz_targets PRIVATE -O0)
  target_sources(rootward_fuzz_targets PRIVATE entry.cpp)  # only so that it is compiled and linted
  target_compile_definitions(rootward_fuzz_targets PRIVATE ROOTWARD_FUZZ_TARGET=json)
  rootward_test(fuzz_seeds_test SOURCES seeds_test.cpp USES rootward_fuzz_targets rootward_test_support)
endif()
