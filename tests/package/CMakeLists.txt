# These test what we ship, which is the plain release build.
if(NOT (PROJECT_IS_TOP_LEVEL AND ROOTWARD_INSTALL AND CMAKE_BUILD_TYPE STREQUAL "Release")
   OR "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize")
  return()
endif()

foreach(name fetched installed programs)
  add_test(NAME package_${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh" "${PROJECT_BINARY_DIR}" "${PROJECT_VERSION}")
  set_tests_properties(package_${name} PROPERTIES TIMEOUT 900 COST 200 LABELS package
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endforeach()
# It compiles the libraries, so it is the longest and starts first.
set_tests_properties(package_fetched PROPERTIES TIMEOUT 2400 COST 1000 PROCESSORS 2)
