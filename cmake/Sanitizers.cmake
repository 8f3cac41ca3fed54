# In the sanitizers' presets, every program writes its reports into one folder.
add_library(rootward_sanitizer_options OBJECT EXCLUDE_FROM_ALL
  "${PROJECT_SOURCE_DIR}/tests/support/sanitizer_options.cpp")
target_compile_definitions(rootward_sanitizer_options PRIVATE
  ROOTWARD_SANITIZER_REPORTS="${PROJECT_BINARY_DIR}/sanitizer-reports")
# Clang 19 defines no macro that says so.
target_compile_definitions(rootward_sanitizer_options INTERFACE ROOTWARD_SANITIZED)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # As a shared library beside ASan's, g++'s UBSan would write to standard error instead.
  target_link_options(rootward_sanitizer_options INTERFACE -static-libasan -static-libubsan)
endif()
