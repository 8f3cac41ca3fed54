# The manual's examples. The tutorial's program is also run; the rest only have to compile.
include("${PROJECT_SOURCE_DIR}/cmake/Examples.cmake")
file(GLOB pages CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  "${PROJECT_SOURCE_DIR}/*.md" "${PROJECT_SOURCE_DIR}/docs/*.md" "${PROJECT_SOURCE_DIR}/docs/*/*.md"
  "${PROJECT_SOURCE_DIR}/samples/*/*.md")
set(snippets "")
foreach(page IN LISTS pages)
  string(MAKE_C_IDENTIFIER "${page}" name)
  rootward_extract_examples("${PROJECT_SOURCE_DIR}/${page}" ${name} snippets)
endforeach()
file(CONFIGURE OUTPUT snippets.cpp CONTENT "@snippets@" @ONLY)

add_executable(tutorial-operator "${CMAKE_CURRENT_BINARY_DIR}/docs_operators_tutorial_md.cpp")
add_library(manual_snippets OBJECT "${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp")
foreach(target tutorial-operator manual_snippets)
  rootward_configure(${target})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE rootward::sdk)
endforeach()
target_link_libraries(manual_snippets PRIVATE rootward_test_support)

set(check python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py" "${PROJECT_BINARY_DIR}")
add_test(NAME manual COMMAND ${check} Pages Flags)
set_tests_properties(manual PROPERTIES TIMEOUT 900 LABELS unit)
if(ROOTWARD_BUILD_SAMPLES)
  add_test(NAME manual_metrics COMMAND ${check} Metrics)
  set_tests_properties(manual_metrics PROPERTIES TIMEOUT 900 LABELS cluster FIXTURES_REQUIRED full_scrape)
endif()
