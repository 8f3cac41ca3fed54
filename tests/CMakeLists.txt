find_package(GTest CONFIG REQUIRED)

# Once ccache is warm, linking is most of a build, and either of these is several times faster.
find_program(ROOTWARD_TEST_LINKER NAMES ld.lld ld.gold)
if(NOT CMAKE_EXE_LINKER_FLAGS MATCHES "fuse-ld" AND ROOTWARD_TEST_LINKER MATCHES "ld\\.(lld|gold)$")
  add_link_options(-fuse-ld=${CMAKE_MATCH_1})
endif()

# Assertions name their file. Without the checkout's path in that, clones share ccache's results.
add_compile_options("-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")

if(ROOTWARD_PRECOMPILE)
  rootward_precompile(rootward_test_headers standard tests)
  target_compile_options(rootward_test_headers PRIVATE -O0)
  target_link_libraries(rootward_test_headers PRIVATE GTest::gmock)
endif()

add_custom_target(threaded_tests)
add_custom_target(core_tests)

# rootward_test(NAME [CLUSTER] [THREADS [BUT pattern...]] SOURCES source... USES target...)
# One ctest entry per program, so that the tests of a CLUSTER program share one control plane.
# THREADS marks those that put our own threads to work, for ThreadSanitizer. BUT names the
# slow tests among them that do not.
function(rootward_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CLUSTER;THREADS" "" "BUT;SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  rootward_configure(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  # Optimising assertions doubles the time to build them and gains nothing.
  target_compile_options(${name} PRIVATE -O0)
  rootward_use_precompiled(${name} rootward_test_headers)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_USES} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS "$<IF:$<BOOL:${arg_CLUSTER}>,cluster,unit>")
  if(arg_THREADS)
    set_property(TEST ${name} APPEND PROPERTY LABELS threads)
    add_dependencies(threaded_tests ${name})
    if(arg_BUT AND CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=thread")
      list(JOIN arg_BUT ":" patterns)
      set_tests_properties(${name} PROPERTIES ENVIRONMENT "GTEST_FILTER=-${patterns}")
    endif()
  endif()
  # What CI has time for. Under TSan, that is the server, the controllers and the tracker. Under
  # ASan, it is all that needs no cluster, and the controllers, the tracker and the command on one.
  if(CMAKE_CXX_FLAGS_DEBUG MATCHES "sanitize=thread")
    set(core "^(admission|controller|reporter|safety)_test$")
  elseif(arg_CLUSTER)
    set(core "^(reporter|safety|status)_test$")
  else()
    set(core ".")
  endif()
  if(name MATCHES "${core}")
    set_property(TEST ${name} APPEND PROPERTY LABELS core)
    add_dependencies(core_tests ${name})
  endif()
  # ctest starts the costliest first, and has no earlier run to go by.
  if(name MATCHES "^(sidecar|outage|tracker|sample|manifests|safety|controller|admission_(cluster|programs))_test$"
     OR (ROOTWARD_SANITIZED AND name MATCHES "^(reporter|safety|status)_test$"))
    set_tests_properties(${name} PROPERTIES COST 300)
  elseif(name MATCHES "^(cluster|election|status_.*)_test$"
         OR (ROOTWARD_SANITIZED AND name MATCHES "^(admission|rollout_verdict|service|transport)_test$"))
    set_tests_properties(${name} PROPERTIES COST 200)
  elseif(arg_CLUSTER OR name MATCHES "^(admission|transport)_test$")
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endfunction()

add_subdirectory(cluster/tests)
add_subdirectory(support)
add_subdirectory(http)
add_subdirectory(kube)
add_subdirectory(k8s)
add_subdirectory(ownerref)
add_subdirectory(rollout)
add_subdirectory(admission)
add_subdirectory(metrics)
add_subdirectory(sdk)
add_subdirectory(cli)
# These try manifests and scripts, and reach no code of ours that the others leave out.
if(NOT ROOTWARD_SANITIZED)
  add_subdirectory(deploy)
  add_subdirectory(scripts)
endif()
add_subdirectory(manual)
if(ROOTWARD_BUILD_SAMPLES)
  add_subdirectory(sample)
  add_subdirectory(compat)
  add_subdirectory(package)
endif()
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(soak)
