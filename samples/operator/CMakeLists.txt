cmake_minimum_required(VERSION 3.25)
project(sample-operator VERSION 0.1.0 LANGUAGES CXX)

if(NOT TARGET rootward::sdk)
  set(ROOTWARD_GIT_URL "" CACHE STRING "Where to fetch rootward if it is not installed")
  set(ROOTWARD_GIT_TAG main CACHE STRING "Its branch, tag or commit")
  find_package(rootward 0.1 CONFIG QUIET)
  if(NOT rootward_FOUND)
    if(NOT ROOTWARD_GIT_URL AND NOT FETCHCONTENT_SOURCE_DIR_ROOTWARD)
      message(FATAL_ERROR "Cannot find rootward. Give -DCMAKE_PREFIX_PATH=FOLDER if it is installed, "
        "or -DROOTWARD_GIT_URL=URL to fetch it. ${rootward_NOT_FOUND_MESSAGE}")
    endif()
    include(FetchContent)
    FetchContent_Declare(rootward GIT_REPOSITORY "${ROOTWARD_GIT_URL}" GIT_TAG "${ROOTWARD_GIT_TAG}")
    FetchContent_MakeAvailable(rootward)
  endif()
endif()

# All but main(), so that the tests can link it.
add_library(sample-controllers OBJECT src/app.cpp src/setup.cpp src/webhooks.cpp)
target_include_directories(sample-controllers PUBLIC src)
target_link_libraries(sample-controllers PUBLIC rootward::sdk)
add_executable(sample-operator src/main.cpp)
target_link_libraries(sample-operator PRIVATE sample-controllers)

if(PROJECT_IS_TOP_LEVEL)
  # The image's files, for the Dockerfile.
  add_custom_target(image-tree VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E rm -rf image
    COMMAND rootward::image-tree image "$<TARGET_FILE:sample-operator>")

  option(BUILD_TESTING "Build the tests, which need GoogleTest" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
