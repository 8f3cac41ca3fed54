# Most of a file's time goes to the standard library's headers, so each target is one unit. These
# variables hold for our folders alone.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake")

# Settings go on our own targets only, so that a parent project's flags stay as they are.
function(rootward_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    -ffunction-sections -fdata-sections
    $<$<BOOL:${ROOTWARD_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes a source that a unity build includes for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  elseif(CMAKE_UNITY_BUILD)
    # Clang warns of two files that declare the same alias.
    target_compile_options(${target} PRIVATE -Wno-shadow)
  endif()
  target_link_options(${target} PRIVATE LINKER:--gc-sections)
  # No public header shows it, so only our own targets get its headers and flags.
  target_link_libraries(${target} PRIVATE fmt::fmt)
  get_target_property(type ${target} TYPE)
  if(ROOTWARD_SANITIZED AND type STREQUAL "EXECUTABLE")
    target_link_libraries(${target} PRIVATE rootward_sanitizer_options)
  endif()
endfunction()

# For code that runs seldom, or spends its time in the libraries beneath it. Nearly all of a
# program's code is resident, whether it runs or not.
function(rootward_optimize_for_size target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-Os>)
endfunction()

# rootward_library(NAME source...) makes rootward::NAME from this folder's include/ and src/.
function(rootward_library name)
  add_library(rootward_${name} STATIC ${ARGN})
  add_library(rootward::${name} ALIAS rootward_${name})
  rootward_configure(rootward_${name})
  target_include_directories(rootward_${name} PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  # The libraries that we ship are built as a user builds them.
  if(ROOTWARD_SANITIZED)
    rootward_use_precompiled(rootward_${name} rootward_standard_headers)
  endif()
endfunction()

if(ROOTWARD_PRECOMPILE AND ROOTWARD_SANITIZED)
  rootward_precompile(rootward_standard_headers standard)
endif()
