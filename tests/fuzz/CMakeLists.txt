set(targets json protobuf documents values exchange admission)
list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)

add_library(rootward_fuzz_targets STATIC ${sources})
rootward_configure(rootward_fuzz_targets)
target_include_directories(rootward_fuzz_targets PUBLIC "${PROJECT_SOURCE_DIR}" PRIVATE ../../http/src)
target_link_libraries(rootward_fuzz_targets PUBLIC rootward::http rootward_rollout_private
  PRIVATE rootward::managed rootward_cli_status)

if(ROOTWARD_FUZZ)
  # The rest of these libraries is slow to build with instruments, and not needed.
  target_sources(rootward_fuzz_targets PRIVATE
    ../../admission/src/server/json_patch.cpp ../../admission/src/review.cpp
    ../../admission/src/conversion/conversion_review.cpp ../../sdk/src/typed/quantity.cpp
    ../../metrics/src/endpoint/authorizer.cpp ../../sdk/src/election/lease_state_machine.cpp
    ../../sdk/src/flags/operator_flags.cpp ../../sdk/src/flags/parser.cpp ../../sdk/src/settings.cpp)
  target_include_directories(rootward_fuzz_targets PRIVATE
    ../../admission/include ../../metrics/include ../../sdk/include ../../sdk/src)
  target_link_libraries(rootward_fuzz_targets PRIVATE OpenSSL::Crypto)
  foreach(target IN LISTS targets)
    add_executable(fuzz_${target} entry.cpp)
    rootward_configure(fuzz_${target})
    target_compile_definitions(fuzz_${target} PRIVATE ROOTWARD_FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE rootward_fuzz_targets)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  target_compile_options(rootward_fuzz_targets PRIVATE -O0)
  target_link_libraries(rootward_fuzz_targets PUBLIC rootward::admission rootward::sdk)
  target_sources(rootward_fuzz_targets PRIVATE entry.cpp)  # only so that it is compiled and linted
  target_compile_definitions(rootward_fuzz_targets PRIVATE ROOTWARD_FUZZ_TARGET=json)
  rootward_test(fuzz_seeds_test SOURCES seeds_test.cpp USES rootward_fuzz_targets rootward_test_support)
endif()
