cmake_minimum_required(VERSION 3.25)
project(rootward VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A C++20 SDK for Kubernetes operators that knows how rollouts are going")

option(ROOTWARD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ROOTWARD_BUILD_SAMPLES "Build the sample operator" ${PROJECT_IS_TOP_LEVEL})
option(ROOTWARD_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# A folder uses only the folders above it.
add_subdirectory(http)
add_subdirectory(kube)
add_subdirectory(ownerref)
add_subdirectory(rollout)
add_subdirectory(admission)
add_subdirectory(metrics)
add_subdirectory(sdk)
add_subdirectory(cli)

if(ROOTWARD_BUILD_SAMPLES)
  add_subdirectory(samples/operator)
endif()
if(ROOTWARD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
