# Each release's folder is found by its name, so adding one changes nothing here.
file(GLOB name_lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */names)
foreach(name_list IN LISTS name_lists)
  cmake_path(GET name_list PARENT_PATH release)
  file(GLOB sample CONFIGURE_DEPENDS "${release}/sample/src/*.cpp")
  add_executable(sample-operator-${release} ${sample})
  add_library(manual-${release} OBJECT "${release}/manual/examples.cpp")
  foreach(target sample-operator-${release} manual-${release})
    rootward_configure(${target})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    target_compile_options(${target} PRIVATE -O0 -Wno-deprecated-declarations)
    target_link_libraries(${target} PRIVATE rootward::sdk)
  endforeach()
  target_link_libraries(manual-${release} PRIVATE rootward::testing)

  add_test(NAME compat_upgrade_${release}
    COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/upgrade_test.py" "${PROJECT_BINARY_DIR}" ${release})
  set_tests_properties(compat_upgrade_${release} PROPERTIES
    TIMEOUT 900 LABELS cluster FIXTURES_SETUP full_scrape)
endforeach()

add_executable(lasting-certificates EXCLUDE_FROM_ALL lasting_certificates.cpp)
rootward_configure(lasting-certificates)
target_compile_options(lasting-certificates PRIVATE -O0)
target_link_libraries(lasting-certificates PRIVATE rootward::sdk)
add_custom_target(capture-release USES_TERMINAL VERBATIM
  COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/capture.py" "${PROJECT_BINARY_DIR}" ${PROJECT_VERSION})
add_dependencies(capture-release lasting-certificates rootward_cli rootward-cluster sample-operator)
