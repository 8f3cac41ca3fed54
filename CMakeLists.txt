cmake_minimum_required(VERSION 3.25)
set(parent_version "${CMAKE_PROJECT_VERSION}")
project(rootward VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A C++20 SDK for Kubernetes operators that knows how rollouts are going")

# project() would give our version to a parent that has none.
if(NOT PROJECT_IS_TOP_LEVEL AND parent_version STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

option(ROOTWARD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ROOTWARD_BUILD_SAMPLES "Build the sample operator" ${PROJECT_IS_TOP_LEVEL})
option(ROOTWARD_INSTALL "Add rootward to what is installed" ${PROJECT_IS_TOP_LEVEL})
option(ROOTWARD_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

# A parent project builds only what it uses.
if(NOT (PROJECT_IS_TOP_LEVEL OR ROOTWARD_INSTALL OR ROOTWARD_BUILD_TESTS OR ROOTWARD_BUILD_SAMPLES))
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
if(ROOTWARD_BUILD_TESTS)
  include(cmake/Sanitizers.cmake)
endif()

# A folder uses only the folders above it.
add_subdirectory(base)
add_subdirectory(http)
add_subdirectory(kube)
add_subdirectory(k8s)
add_subdirectory(ownerref)
add_subdirectory(managed)
add_subdirectory(certificates)
add_subdirectory(rollout)
add_subdirectory(admission)
add_subdirectory(metrics)
add_subdirectory(sdk)
add_subdirectory(cli)
add_subdirectory(tests/cluster)  # authors test with it too

add_executable(rootward::image-tree IMPORTED GLOBAL)
set_target_properties(rootward::image-tree PROPERTIES
  IMPORTED_LOCATION "${PROJECT_SOURCE_DIR}/scripts/image-tree")

if(ROOTWARD_BUILD_SAMPLES)
  add_subdirectory(samples/operator)
  rootward_configure(sample-controllers)
  rootward_configure(sample-operator)
endif()
if(ROOTWARD_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Packages.cmake)
  endif()
endif()
if(ROOTWARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
