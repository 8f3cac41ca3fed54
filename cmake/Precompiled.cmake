# Precompiled headers, for our own test builds only. precompiled/ lists them, and scripts/tidy.py
# reads the same lists. They name no header of ours, so they seldom change and clones share them.
if(PROJECT_IS_TOP_LEVEL AND ROOTWARD_BUILD_TESTS AND NOT ROOTWARD_FUZZ)
  set(ROOTWARD_PRECOMPILE ON)
else()
  set(ROOTWARD_PRECOMPILE OFF)
endif()

# Otherwise ccache keeps nothing that uses a precompiled header.
if(ROOTWARD_PRECOMPILE AND CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros)
endif()

# rootward_precompile(NAME list...) makes a target that holds the headers of these lists. Give it
# the optimisation level and the definitions of the targets that will use it.
function(rootward_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  rootward_configure(${name})
  rootward_cache_precompiled(${name})
  target_link_libraries(${name} PRIVATE fmt::fmt)
  foreach(list IN LISTS ARGN)
    set(file "${PROJECT_SOURCE_DIR}/cmake/precompiled/${list}.txt")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(STRINGS "${file}" headers)
    target_precompile_headers(${name} PRIVATE ${headers})
  endforeach()
endfunction()

function(rootward_use_precompiled target name)
  if(ROOTWARD_PRECOMPILE)
    target_precompile_headers(${target} REUSE_FROM ${name})
    rootward_cache_precompiled(${target})
  endif()
endfunction()

# What ccache needs of each compiler.
function(rootward_cache_precompiled target)
  target_compile_options(${target} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
