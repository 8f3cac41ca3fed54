# A user of the installed package, who asks for one library at a time.
cmake_minimum_required(VERSION 3.25)
project(single CXX)

foreach(package Boost RapidJSON GTest benchmark)
  set(CMAKE_DISABLE_FIND_PACKAGE_${package} ON)
endforeach()

# Imported targets belong to a folder, so each of these starts with none.
foreach(library kube k8s ownerref rollout admission metrics sdk testing)
  add_subdirectory(library ${library})
endforeach()

# expect(TRUE|FALSE REASON find_package's arguments...)
function(expect wanted reason)
  find_package(rootward ${ARGN} QUIET)
  if((wanted AND NOT rootward_FOUND) OR (rootward_FOUND AND NOT wanted)
     OR NOT "${rootward_NOT_FOUND_MESSAGE}" MATCHES "${reason}")
    message(SEND_ERROR "find_package(${ARGN}) gave ${rootward_FOUND}: ${rootward_NOT_FOUND_MESSAGE}")
  endif()
endfunction()

set(CMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp ON)
expect(FALSE "needs prometheus-cpp")
expect(FALSE "sdk needs prometheus-cpp" COMPONENTS kube sdk)
expect(TRUE "^$" COMPONENTS kube OPTIONAL_COMPONENTS metrics absent)
expect(FALSE "http is not a library. Choose from kube, " COMPONENTS http)
set(CMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp OFF)
expect(TRUE "^$" 0.0.1)
expect(FALSE "^$" 999)
